#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

// Older runtimes ask for these, whose types the toolkit does not publish.
// NOLINTBEGIN(readability-identifier-naming)
using PFN_cuDevicePrimaryCtxRelease_v7000 = PFN_cuDevicePrimaryCtxRelease_v11000;
using PFN_cuDevicePrimaryCtxReset_v7000 = PFN_cuDevicePrimaryCtxReset_v11000;
using PFN_cuCtxDestroy_v2000 = PFN_cuCtxDestroy_v4000;
using PFN_cuStreamBeginCapture_v10000 = CUresult (*)(CUstream);
using PFN_cuStreamBeginCapture_v10000_ptsz = PFN_cuStreamBeginCapture_v10000;
// NOLINTEND(readability-identifier-naming)

// HOOK(name, suffix of its symbol, the CUDA version that brought it, _ptsz for the per-thread default
// stream's variant, what takes its place in swapped_calls.h)
// clang-format off
#define STREAMSCOPE_HOOKED_FUNCTIONS(HOOK) \
    HOOK(cuMemAlloc, _v2, 3020, , allocateBlock<CachedCall::Function::MemAlloc>) \
    HOOK(cuMemAllocHost, _v2, 3020, , allocateBlock<CachedCall::Function::MemAllocHost>) \
    HOOK(cuMemHostAlloc, , 2020, , allocateBlock<CachedCall::Function::MemHostAlloc>) \
    HOOK(cuMemFree, _v2, 3020, , freeBlock<CachedCall::Function::MemFree>) \
    HOOK(cuMemFreeHost, , 2000, , freeBlock<CachedCall::Function::MemFreeHost>) \
    HOOK(cuMemFreeAsync, , 11020, , freeInStream) \
    HOOK(cuMemFreeAsync, , 11020, _ptsz, freeInStream) \
    HOOK(cuMemAllocAsync, , 11020, , allocateInStream) \
    HOOK(cuMemAllocAsync, , 11020, _ptsz, allocateInStream) \
    HOOK(cuMemAllocFromPoolAsync, , 11020, , allocateInStream) \
    HOOK(cuMemAllocFromPoolAsync, , 11020, _ptsz, allocateInStream) \
    HOOK(cuMemPoolGetAttribute, , 11020, , tellPoolAttribute) \
    HOOK(cuMemPoolSetAttribute, , 11020, , setPoolAttribute) \
    HOOK(cuMemPoolDestroy, , 11020, , destroyPool) \
    HOOK(cuMemGetInfo, _v2, 3020, , tellFreeMemory) \
    HOOK(cuPointerGetAttribute, , 4000, , tellAttribute) \
    HOOK(cuPointerGetAttributes, , 7000, , tellAttributes) \
    HOOK(cuMemGetAddressRange, _v2, 3020, , asksAbout<2>) \
    HOOK(cuMemHostGetDevicePointer, _v2, 3020, , asksAbout<1>) \
    HOOK(cuMemHostGetFlags, , 2030, , asksAbout<1>) \
    HOOK(cuPointerSetAttribute, , 6000, , singlesOut<2>) \
    HOOK(cuIpcGetMemHandle, , 4010, , singlesOut<1>) \
    HOOK(cuMemGetHandleForAddressRange, , 11070, , singlesOut<1>) \
    HOOK(cuStreamCreate, , 2000, , createStream) \
    HOOK(cuStreamCreateWithPriority, , 5050, , createStream) \
    HOOK(cuStreamBeginCapture, , 10000, , beginCapture) \
    HOOK(cuStreamBeginCapture, , 10000, _ptsz, beginCapture) \
    HOOK(cuStreamBeginCapture, _v2, 10010, , beginCapture) \
    HOOK(cuStreamBeginCapture, _v2, 10010, _ptsz, beginCapture) \
    HOOK(cuStreamBeginCaptureToGraph, , 12030, , beginCapture) \
    HOOK(cuStreamBeginCaptureToGraph, , 12030, _ptsz, beginCapture) \
    HOOK(cuStreamEndCapture, , 10000, , endCapture) \
    HOOK(cuStreamEndCapture, , 10000, _ptsz, endCapture) \
    HOOK(cuCtxCreate, _v2, 3020, , createContext) \
    HOOK(cuCtxCreate, _v3, 11040, , createContext) \
    HOOK(cuCtxCreate, _v4, 12050, , createContext) \
    HOOK(cuDevicePrimaryCtxRetain, , 7000, , createContext) \
    HOOK(cuCtxDestroy, , 2000, , destroyContext) \
    HOOK(cuCtxDestroy, _v2, 4000, , destroyContext) \
    HOOK(cuDevicePrimaryCtxRelease, , 7000, , releasePrimary) \
    HOOK(cuDevicePrimaryCtxRelease, _v2, 11000, , releasePrimary) \
    HOOK(cuDevicePrimaryCtxReset, , 7000, , resetPrimary) \
    HOOK(cuDevicePrimaryCtxReset, _v2, 11000, , resetPrimary) \
    HOOK(cuMemAllocPitch, _v2, 3020, , needsMemory) \
    HOOK(cuMemAllocManaged, , 6000, , needsMemory) \
    HOOK(cuMemCreate, , 10020, , needsMemory) \
    HOOK(cuMemHostRegister, _v2, 6050, , needsMemory) \
    HOOK(cuArrayCreate, _v2, 3020, , needsMemory) \
    HOOK(cuArray3DCreate, _v2, 3020, , needsMemory) \
    HOOK(cuMipmappedArrayCreate, , 5000, , needsMemory) \
    HOOK(cuCtxSetLimit, , 3010, , needsMemory) \
    HOOK(cuModuleLoad, , 2000, , needsMemory) \
    HOOK(cuModuleLoadData, , 2000, , needsMemory) \
    HOOK(cuModuleLoadDataEx, , 2010, , needsMemory) \
    HOOK(cuModuleLoadFatBinary, , 2000, , needsMemory) \
    HOOK(cuModuleGetFunction, , 2000, , needsMemory) \
    HOOK(cuModuleGetGlobal, _v2, 3020, , needsMemory) \
    HOOK(cuLibraryLoadData, , 12000, , needsMemory) \
    HOOK(cuLibraryLoadFromFile, , 12000, , needsMemory) \
    HOOK(cuLibraryGetModule, , 12000, , needsMemory) \
    HOOK(cuLibraryGetGlobal, , 12000, , needsMemory) \
    HOOK(cuKernelGetFunction, , 12000, , needsMemory) \
    HOOK(cuLaunchKernel, , 4000, , needsMemory) \
    HOOK(cuLaunchKernel, , 7000, _ptsz, needsMemory) \
    HOOK(cuLaunchKernelEx, , 11060, , needsMemory) \
    HOOK(cuLaunchKernelEx, , 11060, _ptsz, needsMemory) \
    HOOK(cuLaunchCooperativeKernel, , 9000, , needsMemory) \
    HOOK(cuLaunchCooperativeKernel, , 9000, _ptsz, needsMemory) \
    HOOK(cuGraphInstantiateWithFlags, , 11040, , needsMemory) \
    HOOK(cuGraphInstantiateWithParams, , 12000, , needsMemory) \
    HOOK(cuGraphInstantiateWithParams, , 12000, _ptsz, needsMemory) \
    HOOK(cuGraphUpload, , 11010, , needsMemory) \
    HOOK(cuGraphUpload, , 11010, _ptsz, needsMemory) \
    HOOK(cuGraphLaunch, , 10000, , needsMemory) \
    HOOK(cuGraphLaunch, , 10000, _ptsz, needsMemory) \
    HOOK(cuGetProcAddress, , 11030, , tellFunction) \
    HOOK(cuGetProcAddress, _v2, 12000, , tellFunction)
// clang-format on

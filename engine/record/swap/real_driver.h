#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

// The loader and the driver as they are without this library.
namespace streamscope {

using SymbolLookup = void* (*)(void* library, const char* name);

/// The dlsym() that ours stands in front of. It allocates nothing, since allocators call it as they start.
SymbolLookup nextLookup();

/// Null if there is no such function, or the driver is not loaded and `mayLoad` is false.
void* driverSymbol(const char* name, bool mayLoad = true);

/// One that an older driver lacks fails with CUDA_ERROR_NOT_SUPPORTED.
template <typename Pointer>
class RealFunction {
public:
    explicit RealFunction(const char* name) : m_function(reinterpret_cast<Pointer>(driverSymbol(name))) {}

    explicit operator bool() const { return m_function != nullptr; }
    CUresult operator()(auto... arguments) const
    {
        return m_function != nullptr ? m_function(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
    }

private:
    Pointer m_function;
};

/// The calls that the swaps make of their own. All are looked up at once, since the loader's lock must not be
/// taken under one of ours.
struct RealDriver {
    RealFunction<PFN_cuCtxGetCurrent_v4000> currentContext{"cuCtxGetCurrent"};
    RealFunction<PFN_cuCtxGetDevice_v2000> currentDevice{"cuCtxGetDevice"};
    RealFunction<PFN_cuCtxPushCurrent_v4000> pushContext{"cuCtxPushCurrent_v2"};
    RealFunction<PFN_cuCtxPopCurrent_v4000> popContext{"cuCtxPopCurrent_v2"};
    RealFunction<PFN_cuCtxSynchronize_v2000> synchronize{"cuCtxSynchronize"};
    RealFunction<PFN_cuCtxRecordEvent_v12050> recordAllWork{"cuCtxRecordEvent"};
    RealFunction<PFN_cuDevicePrimaryCtxGetState_v7000> primaryState{"cuDevicePrimaryCtxGetState"};
    RealFunction<PFN_cuDevicePrimaryCtxRetain_v7000> retainPrimary{"cuDevicePrimaryCtxRetain"};
    RealFunction<PFN_cuDevicePrimaryCtxRelease_v11000> releasePrimary{"cuDevicePrimaryCtxRelease_v2"};
    RealFunction<PFN_cuDeviceTotalMem_v3020> totalMemory{"cuDeviceTotalMem_v2"};
    RealFunction<PFN_cuEventCreate_v2000> createEvent{"cuEventCreate"};
    RealFunction<PFN_cuEventQuery_v2000> queryEvent{"cuEventQuery"};
    RealFunction<PFN_cuEventDestroy_v4000> destroyEvent{"cuEventDestroy_v2"};
    RealFunction<PFN_cuMemFree_v3020> freeDevice{"cuMemFree_v2"};
    RealFunction<PFN_cuMemFreeHost_v2000> freePinned{"cuMemFreeHost"};
    RealFunction<PFN_cuPointerGetAttribute_v4000> pointerAttribute{"cuPointerGetAttribute"};
    RealFunction<PFN_cuMemPoolGetAttribute_v11020> poolAttribute{"cuMemPoolGetAttribute"};
    RealFunction<PFN_cuMemPoolSetAttribute_v11020> setPoolAttribute{"cuMemPoolSetAttribute"};
    RealFunction<PFN_cuMemPoolTrimTo_v11020> trimPool{"cuMemPoolTrimTo"};
    RealFunction<PFN_cuStreamIsCapturing_v10000> captureStatus{"cuStreamIsCapturing"};
    RealFunction<PFN_cuThreadExchangeStreamCaptureMode_v10010> exchangeCaptureMode{
        "cuThreadExchangeStreamCaptureMode"};
    RealFunction<PFN_cuGetProcAddress_v11030> procAddress{"cuGetProcAddress"};
};

/// Lets this thread free memory without spoiling a stream capture that is under way.
class RelaxedCapture {
public:
    explicit RelaxedCapture(const RealDriver& driver)
        : m_driver(driver), m_isSet(driver.exchangeCaptureMode(&m_mode) == CUDA_SUCCESS)
    {
    }
    ~RelaxedCapture()
    {
        if (m_isSet)
            m_driver.exchangeCaptureMode(&m_mode);
    }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;

private:
    const RealDriver& m_driver;
    CUstreamCaptureMode m_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool m_isSet;
};

} // namespace streamscope

#include "record/cupti/call_arguments.h"

#include "trace/call_roles.h"

#include <cupti.h>

#include <algorithm>
#include <array>

namespace streamscope {
namespace {

/// A `void*` or CUdeviceptr, or the place where an allocation has stored one.
template <typename Value>
std::uintptr_t addressIn(Value value)
{
    if constexpr (std::is_same_v<Value, void**> || std::is_same_v<Value, CUdeviceptr*>)
        return addressIn(*value);
    else if constexpr (std::is_pointer_v<Value>)
        return reinterpret_cast<std::uintptr_t>(value);
    else
        return value;
}

/// CUPTI's parameter structs name their members as the API does, in two dialects.
template <typename Parameters>
void read(const void* parameters, CallArguments& arguments)
{
    const auto& p = *static_cast<const Parameters*>(parameters);
    if constexpr (requires { p.stream; })
        arguments.stream = p.stream;
    else if constexpr (requires { p.hStream; })
        arguments.stream = p.hStream;
    else if constexpr (requires { p.config->stream; })
        arguments.stream = p.config->stream;
    else if constexpr (requires { p.config->hStream; })
        arguments.stream = p.config->hStream;

    if constexpr (requires { p.event; })
        arguments.event = EventId{addressIn(p.event)};
    else if constexpr (requires { p.hEvent; })
        arguments.event = EventId{addressIn(p.hEvent)};

    if constexpr (requires { p.count; })
        arguments.bytes = bytesOf(p.count);
    else if constexpr (requires { p.ByteCount; })
        arguments.bytes = bytesOf(p.ByteCount);
    else if constexpr (requires { p.size; })
        arguments.bytes = bytesOf(p.size);
    else if constexpr (requires { p.bytesize; })
        arguments.bytes = bytesOf(p.bytesize);
    else if constexpr (requires { *p.pPitch; })
        arguments.bytes = bytesOf(*p.pPitch * p.Height);
}

template <typename Parameters>
void readMemory(const void* parameters, CallArguments& arguments)
{
    read<Parameters>(parameters, arguments);
    const auto& p = *static_cast<const Parameters*>(parameters);
    if constexpr (requires { p.devPtr; })
        arguments.address = addressIn(p.devPtr);
    else if constexpr (requires { p.ptr; })
        arguments.address = addressIn(p.ptr);
    else
        arguments.address = addressIn(p.dptr);
}

template <typename Parameters>
void readEventUse(const void* parameters, CallArguments& arguments)
{
    static_assert(+CU_EVENT_RECORD_EXTERNAL == +CU_EVENT_WAIT_EXTERNAL);
    read<Parameters>(parameters, arguments);
    const auto& p = *static_cast<const Parameters*>(parameters);
    if constexpr (requires { p.flags; })
        arguments.isExternal = (p.flags & CU_EVENT_RECORD_EXTERNAL) != 0;
    else
        arguments.isExternal = (p.Flags & CU_EVENT_WAIT_EXTERNAL) != 0;
}

struct Entry {
    std::string_view name;
    ArgumentReader reader;
};

// A runtime call that is not here still gets its arguments from the driver call inside it. The per-thread
// variants have the same layouts.
// clang-format off
#define CALL(function) Entry{#function, read<function##_params>}
#define EVENT_CALL(function) Entry{#function, readEventUse<function##_params>}
#define MEMORY_CALL(function) Entry{#function, readMemory<function##_params>}
// clang-format on
constexpr auto entries = std::to_array({
    CALL(cudaLaunchKernel_v7000),
    CALL(cudaLaunchKernelExC_v11060),
    CALL(cudaGraphLaunch_v10000),
    CALL(cudaLaunchHostFunc_v10000),
    CALL(cudaStreamAddCallback_v5000),
    CALL(cudaMemcpy_v3020),
    CALL(cudaMemcpyAsync_v3020),
    CALL(cudaMemset_v3020),
    CALL(cudaMemsetAsync_v3020),
    CALL(cudaMallocHost_v3020),
    CALL(cudaHostAlloc_v3020),
    CALL(cudaStreamSynchronize_v3020),
    CALL(cudaStreamQuery_v3020),
    EVENT_CALL(cudaStreamWaitEvent_v3020),
    CALL(cudaEventRecord_v3020),
    EVENT_CALL(cudaEventRecordWithFlags_v11010),
    CALL(cudaEventSynchronize_v3020),
    CALL(cudaEventQuery_v3020),
    MEMORY_CALL(cudaMalloc_v3020),
    MEMORY_CALL(cudaFree_v3020),
    MEMORY_CALL(cudaMallocAsync_v11020),
    MEMORY_CALL(cudaMallocFromPoolAsync_v11020),
    MEMORY_CALL(cudaFreeAsync_v11020),

    CALL(cuLaunchKernel),
    CALL(cuLaunchKernelEx),
    CALL(cuLaunchCooperativeKernel),
    CALL(cuGraphLaunch),
    CALL(cuLaunchHostFunc),
    CALL(cuStreamAddCallback),
    CALL(cuMemcpy),
    CALL(cuMemcpyHtoD_v2),
    CALL(cuMemcpyDtoH_v2),
    CALL(cuMemcpyDtoD_v2),
    CALL(cuMemcpyAsync),
    CALL(cuMemcpyHtoDAsync_v2),
    CALL(cuMemcpyDtoHAsync_v2),
    CALL(cuMemcpyDtoDAsync_v2),
    CALL(cuMemcpyPeerAsync),
    CALL(cuMemcpy2DAsync_v2),
    CALL(cuMemcpy3DAsync_v2),
    CALL(cuMemsetD8Async),
    CALL(cuMemsetD16Async),
    CALL(cuMemsetD32Async),
    CALL(cuMemsetD2D8Async),
    CALL(cuMemAllocHost_v2),
    CALL(cuMemHostAlloc),
    CALL(cuMemHostRegister_v2),
    CALL(cuMemCreate),
    CALL(cuMemMap),
    CALL(cuMemUnmap),
    CALL(cuStreamSynchronize),
    CALL(cuStreamQuery),
    EVENT_CALL(cuStreamWaitEvent),
    CALL(cuStreamBeginCapture),
    CALL(cuStreamBeginCapture_v2),
    CALL(cuStreamBeginCaptureToGraph),
    CALL(cuStreamEndCapture),
    CALL(cuEventRecord),
    EVENT_CALL(cuEventRecordWithFlags),
    CALL(cuEventSynchronize),
    CALL(cuEventQuery),
    MEMORY_CALL(cuMemAlloc_v2),
    MEMORY_CALL(cuMemAllocPitch_v2),
    MEMORY_CALL(cuMemAllocManaged),
    MEMORY_CALL(cuMemFree_v2),
    MEMORY_CALL(cuMemAllocAsync),
    MEMORY_CALL(cuMemAllocFromPoolAsync),
    MEMORY_CALL(cuMemFreeAsync),
});
#undef CALL
#undef EVENT_CALL
#undef MEMORY_CALL

} // namespace

ArgumentReader argumentReaderFor(std::string_view function)
{
    // The version stays in the name: another version of a call may have another layout.
    std::string name{function};
    for (const std::string_view suffix : {"_ptsz", "_ptds"}) {
        if (const std::size_t at = name.find(suffix); at != std::string::npos)
            name.erase(at, suffix.size());
    }
    const auto exact = std::ranges::find(entries, name, &Entry::name);
    if (exact != entries.end())
        return exact->reader;
    // CUDA 7 gave the runtime's older calls their per-thread variants, under its own version.
    if (name.size() < function.size() && name.ends_with("_v7000")) {
        const auto older = std::ranges::find(entries, plainCallName(name),
                                             [](const Entry& entry) { return plainCallName(entry.name); });
        return older == entries.end() ? nullptr : older->reader;
    }
    return nullptr;
}

} // namespace streamscope

#pragma once

#include "cuda/cuda_check.h"

#include <memory>

// Owners of CUDA's handles.
namespace streamscope {

template <auto destroy>
struct Destroyer {
    void operator()(auto* handle) const { checkQuietly(destroy(handle), "Releasing a CUDA handle"); }
};

template <typename Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<destroy>>;

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
using OwnedEvent = Owned<cudaEvent_t, cudaEventDestroy>;
using OwnedPool = Owned<cudaMemPool_t, cudaMemPoolDestroy>;
using OwnedGraph = Owned<cudaGraph_t, cudaGraphDestroy>;
using OwnedGraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using OwnedLibrary = Owned<cudaLibrary_t, cudaLibraryUnload>;

/// Calls `create(&handle, arguments...)`, checks it, and owns the result.
template <typename Owner>
Owner make(std::string_view call, auto create, auto... arguments)
{
    typename Owner::pointer handle = nullptr;
    check(create(&handle, arguments...), call);
    return Owner{handle};
}

inline OwnedEvent makeEvent(unsigned flags)
{
    return make<OwnedEvent>("cudaEventCreateWithFlags", cudaEventCreateWithFlags, flags);
}

} // namespace streamscope

#pragma once

#include "cuda/handles.h"
#include "cuda/kernel_arguments.h"
#include "workload/workload.h"

namespace streamscope {

/// A kernel step, ready to launch on this GPU.
struct ReadyKernel {
    Step step;
    const void* function = nullptr;
    std::string symbol;
    LaunchShape shape;

    cudaError_t launch(KernelArguments arguments, cudaStream_t stream) const;
    /// What a launch adds to its tally's count of finished blocks.
    std::uint64_t countedBlocks() const;
};

/// A workload's own kernels.
class KernelTable {
public:
    /// With `spinsBare`, spinning kernels do nothing else. Throws GpuError for a step that this GPU cannot
    /// launch.
    KernelTable(const Workload& workload, int gpu, bool spinsBare);

    const ReadyKernel& find(const Step& step) const;
    std::span<const ReadyKernel> kernels() const { return m_kernels; }
    /// Makes the `first_use` kernel one that has never run.
    void reloadFirstUse();

private:
    std::vector<ReadyKernel> m_kernels;
    OwnedLibrary m_firstUse;
};

/// One of the untimed kernels that set up and check buffers.
void launchHelper(const void* function, KernelArguments arguments, cudaStream_t stream);

} // namespace streamscope

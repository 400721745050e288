#include "cuda/kernel_table.h"

#include "base/quantities.h"
#include "cuda/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace streamscope {
namespace {

static_assert(kernelCopies == mostKernelNames);

int attributeOf(cudaDeviceAttr attribute, int gpu)
{
    int value = 0;
    check(cudaDeviceGetAttribute(&value, attribute, gpu), "cudaDeviceGetAttribute");
    return value;
}

const void* functionFor(StepKind kind, int copy)
{
    if (kind == StepKind::MemoryKernel)
        return stepKernels[copy].rewrite;
    return kind == StepKind::FillKernel ? stepKernels[copy].fill : stepKernels[copy].spin;
}

/// More than 48 KiB must be asked for. The limit is only ever raised, because steps can share a function.
void allowSharedMemory(const void* function, Bytes size)
{
    if (size <= kibibyte * 48)
        return;
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, function), "cudaFuncGetAttributes");
    if (attributes.maxDynamicSharedSizeBytes < size.count()) {
        check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(size.count())),
              "cudaFuncSetAttribute");
    }
}

ReadyKernel prepare(const Step& step, const void* function, int gpu)
{
    const Bytes mostShared{attributeOf(cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu)};
    if (step.sharedMemory > mostShared) {
        throw GpuError(
            fmt::format("'{}' asks for {} of shared memory, and this GPU gives a block at most {}.",
                        displayName(step), formatBytes(step.sharedMemory), formatBytes(mostShared)));
    }
    allowSharedMemory(function, step.sharedMemory);
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, function), "cudaFuncGetAttributes");
    const char* symbol = nullptr;
    check(cudaFuncGetName(&symbol, function), "cudaFuncGetName");
    int blocksPerSm = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocksPerSm, function, step.block,
                                                        step.sharedMemory.size()),
          "cudaOccupancyMaxActiveBlocksPerMultiprocessor");
    const int blocks = step.grid.blocks(blocksPerSm * attributeOf(cudaDevAttrMultiProcessorCount, gpu));
    return {step, function, symbol,
            LaunchShape{{static_cast<std::uint32_t>(blocks), 1, 1},
                        {static_cast<std::uint32_t>(step.block), 1, 1},
                        static_cast<std::uint32_t>(attributes.numRegs),
                        step.sharedMemory}};
}

} // namespace

cudaError_t ReadyKernel::launch(KernelArguments arguments, cudaStream_t stream) const
{
    void* pointer = &arguments;
    return cudaLaunchKernel(function, dim3{shape.grid.x}, dim3{shape.block.x}, &pointer,
                            shape.sharedMemory.size(), stream);
}

std::uint64_t ReadyKernel::countedBlocks() const
{
    return function == bareSpinKernel ? 0 : shape.grid.count();
}

KernelTable::KernelTable(const Workload& workload, int gpu, bool spinsBare)
{
    std::vector<std::string> names;
    for (Step step : workload.steps) {
        if (!isOwnKernel(step.kind))
            continue;
        const auto copy = static_cast<int>(std::ranges::find(names, displayName(step)) - names.begin());
        if (copy == std::ssize(names))
            names.push_back(displayName(step));
        const void* function =
            spinsBare && step.kind == StepKind::Kernel ? bareSpinKernel : functionFor(step.kind, copy);
        m_kernels.push_back(prepare(step, function, gpu));
        if (std::exchange(step.firstUse, false)) { // The warm-up runs an ordinary kernel in its place.
            m_kernels.back().symbol = firstUseSymbol;
            m_kernels.push_back(prepare(step, function, gpu));
        }
    }
}

const ReadyKernel& KernelTable::find(const Step& step) const
{
    const auto key = [](const Step& s) {
        return std::tie(s.kind, s.block, s.grid, s.sharedMemory, s.firstUse, s.name);
    };
    return *std::ranges::find_if(m_kernels,
                                 [&](const ReadyKernel& kernel) { return key(kernel.step) == key(step); });
}

void KernelTable::reloadFirstUse()
{
    const auto kernel =
        std::ranges::find_if(m_kernels, [](const ReadyKernel& ready) { return ready.step.firstUse; });
    if (kernel == m_kernels.end())
        return;
    m_firstUse = make<OwnedLibrary>("cudaLibraryLoadData", cudaLibraryLoadData, firstUseImage(), nullptr,
                                    nullptr, 0U, nullptr, nullptr, 0U);
    cudaKernel_t function = nullptr;
    check(cudaLibraryGetKernel(&function, m_firstUse.get(), firstUseSymbol), "cudaLibraryGetKernel");
    kernel->function = function;
    allowSharedMemory(function, kernel->step.sharedMemory);
}

void launchHelper(const void* function, KernelArguments arguments, cudaStream_t stream)
{
    const ReadyKernel helper{.function = function, .shape = {{1024, 1, 1}, {256, 1, 1}}};
    check(helper.launch(arguments, stream), "cudaLaunchKernel");
}

} // namespace streamscope

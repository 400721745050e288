#include "cuda/stream_buffers.h"

#include "cuda/kernel_table.h"
#include "cuda/kernels.h"
#include "workload/plan.h"

#include <algorithm>

namespace streamscope {
namespace {

// Above what any step writes.
constexpr std::uint32_t hostMark = 100'000;
constexpr std::uint32_t freshMark = 200'000;
constexpr std::uint32_t standingMark = 300'000;

} // namespace

StreamBuffers::StreamBuffers(const Workload& workload, StreamIndex index, StreamView stream,
                             cudaMemPool_t pool, const KernelArguments& helperArguments)
    : m_size(workload.knobs.bufferSize(index)),
      m_stream(stream),
      m_helperArguments(helperArguments),
      m_allocator(workload.knobs.allocation, stream, pool)
{
    const Knobs& knobs = workload.knobs;
    const auto has = [&](auto test) {
        return std::ranges::any_of(
            workload.steps, [&](const Step& step) { return step.appliesTo(index) && test(step.kind); });
    };
    const bool preallocates =
        knobs.allocation == Allocation::Preallocated && (workload.loopsOn(index) || has(usesDeviceBuffer));
    if (preallocates || runsOutsideAllocation(workload, index, usesDeviceBuffer))
        m_standingDevice.block = Block::device(m_size);
    if (has(usesSpareBuffer))
        m_spare.block = Block::device(m_size);

    m_writesHost = has([](StepKind kind) { return kind == StepKind::CopyToHost; });
    m_pinsEachTime = has(usesHostBuffer) && knobs.hostMemory == HostMemory::PinnedEachTime;
    if (m_pinsEachTime ? runsOutsideAllocation(workload, index, usesHostBuffer) : has(usesHostBuffer))
        m_standingHost.block =
            knobs.hostMemory == HostMemory::Pageable ? Block::pageable(m_size) : Block::pinned(m_size);
}

void StreamBuffers::prepare(std::uint32_t pass)
{
    m_wrongOnHost = 0;
    writeOnDevice(m_standingDevice, standingMark + pass % standingMark);
    writeOnDevice(m_spare, freshMark + 1);
    writeOnHost(m_standingHost);
}

void StreamBuffers::allocate(bool rehearsing)
{
    m_iterationDevice = {m_allocator.take(m_size)};
    if (m_pinsEachTime)
        m_iterationHost = {Block::pinned(m_size)};
    if (rehearsing) {
        writeOnDevice(m_iterationDevice, freshMark);
        writeOnHost(m_iterationHost);
    }
}

void StreamBuffers::release(bool rehearsing)
{
    if (rehearsing) {
        compareOnDevice(m_iterationDevice);
        compareOnHost(m_iterationHost);
    }
    m_iterationHost.block.free();
    m_allocator.giveBack(std::move(m_iterationDevice.block));
}

void StreamBuffers::compare()
{
    compareOnDevice(m_standingDevice);
    compareOnDevice(m_spare);
    compareOnHost(m_standingHost);
}

void StreamBuffers::tidyUp()
{
    release(false); // A stop may have come in the middle of an iteration.
    m_allocator.tidyUp();
}

void StreamBuffers::writeOnDevice(Buffer& buffer, std::uint32_t mark)
{
    buffer.contents = descendingTo(mark, count());
    if (buffer.block)
        runHelper(writePatternKernel, buffer);
}

void StreamBuffers::writeOnHost(Buffer& buffer) const
{
    const Pattern pattern = descendingTo(hostMark, count());
    if (!buffer.block || buffer.contents == pattern)
        return;
    buffer.contents = pattern;
    std::uint32_t value = pattern.constant;
    std::generate_n(buffer.data(), count(), [&] { return value--; });
}

void StreamBuffers::runHelper(const void* function, const Buffer& buffer) const
{
    KernelArguments arguments = m_helperArguments;
    arguments.data = buffer.data();
    arguments.count = count();
    arguments.pattern = *buffer.contents;
    launchHelper(function, arguments, m_stream.handle);
}

void StreamBuffers::compareOnDevice(const Buffer& buffer) const
{
    if (buffer.block && buffer.contents)
        runHelper(comparePatternKernel, buffer);
}

void StreamBuffers::compareOnHost(const Buffer& buffer)
{
    if (!m_writesHost || !buffer.block || !buffer.contents)
        return;
    check(cudaStreamSynchronize(m_stream.handle), "cudaStreamSynchronize");
    const Pattern pattern = *buffer.contents;
    const std::uint32_t* data = buffer.data();
    std::uint64_t wrong = 0;
    for (std::uint64_t index = 0, end = count(); index < end; ++index)
        wrong += data[index] != pattern.at(index) ? 1 : 0;
    m_wrongOnHost += wrong;
}

} // namespace streamscope

#pragma once

#include "cuda/allocator.h"
#include "cuda/expected_contents.h"

namespace streamscope {

struct Buffer {
    Block block;
    Contents contents;

    std::uint32_t* data() const { return block.data<std::uint32_t>(); }
};

/// One stream's buffers and what they should hold. A step uses the iteration's buffer where one has been
/// allocated, and otherwise one that stands from before the pass.
class StreamBuffers {
public:
    /// `helperArguments` carry the stream's tally.
    StreamBuffers(const Workload& workload, StreamIndex index, StreamView stream, cudaMemPool_t pool,
                  const KernelArguments& helperArguments);

    Bytes size() const { return m_size; }
    std::uint64_t count() const { return m_size.size() / sizeof(std::uint32_t); }
    Buffer& device() { return m_iterationDevice.block ? m_iterationDevice : m_standingDevice; }
    Buffer& host() { return m_iterationHost.block ? m_iterationHost : m_standingHost; }
    Buffer& spare() { return m_spare; }

    /// Gives the standing buffers contents that no step writes and no earlier pass has left.
    void prepare(std::uint32_t pass);
    /// A buffer that is freed in a timed pass cannot be checked after it. So the untimed rehearsal fills each
    /// as it comes and compares it before it goes.
    void allocate(bool rehearsing);
    void release(bool rehearsing);
    /// Compares every buffer with its contents. Differences on the device are added to the tally.
    void compare();
    /// Those on the host, since prepare().
    std::uint64_t wrongOnHost() const { return m_wrongOnHost; }
    void tidyUp();

private:
    void writeOnDevice(Buffer& buffer, std::uint32_t mark);
    void writeOnHost(Buffer& buffer) const;
    void runHelper(const void* function, const Buffer& buffer) const;
    void compareOnDevice(const Buffer& buffer) const;
    void compareOnHost(const Buffer& buffer);

    Bytes m_size;
    StreamView m_stream;
    KernelArguments m_helperArguments;
    bool m_pinsEachTime = false;
    bool m_writesHost = false;
    Allocator m_allocator;
    Buffer m_standingDevice;
    Buffer m_standingHost;
    Buffer m_spare;
    Buffer m_iterationDevice;
    Buffer m_iterationHost;
    std::uint64_t m_wrongOnHost = 0;
};

} // namespace streamscope

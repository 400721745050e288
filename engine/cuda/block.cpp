#include "cuda/block.h"

#include "base/quantities.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

namespace streamscope {
namespace {

std::atomic<std::int64_t> hostBytesHeld = 0;

/// Linux grants any malloc, and kills some process when the pages are touched. So refuse beforehand.
void reserveHostMemory(Bytes size)
{
    const Bytes installed{sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    if (Bytes{hostBytesHeld} + size > Bytes{installed.count() / 4 * 3}) {
        throw GpuError(
            fmt::format("Too little memory: the host buffers need more than three quarters of this "
                        "machine's {}. Lower buffer_size or streams.",
                        formatBytes(installed)));
    }
    hostBytesHeld += size.count();
}

} // namespace

Block Block::device(Bytes size)
{
    Block block{Kind::Device, size};
    traced("cudaMalloc", {.bytes = size, .address = &block.m_data},
           [&] { return cudaMalloc(&block.m_data, size.size()); });
    return block;
}

Block Block::streamOrdered(Bytes size, StreamView stream, cudaMemPool_t pool)
{
    Block block{Kind::StreamOrdered, size, stream};
    const CallFacts facts{.stream = stream.ref, .bytes = size, .address = &block.m_data};
    if (pool == nullptr) {
        traced("cudaMallocAsync", facts,
               [&] { return cudaMallocAsync(&block.m_data, size.size(), stream.handle); });
    } else {
        traced("cudaMallocFromPoolAsync", facts,
               [&] { return cudaMallocFromPoolAsync(&block.m_data, size.size(), pool, stream.handle); });
    }
    return block;
}

Block Block::pinned(Bytes size)
{
    reserveHostMemory(size);
    Block block{Kind::Pinned, size};
    traced("cudaMallocHost", {.bytes = size}, [&] { return cudaMallocHost(&block.m_data, size.size()); });
    return block;
}

Block Block::pageable(Bytes size)
{
    reserveHostMemory(size);
    Block block{Kind::Pageable, size};
    block.m_data = std::malloc(size.size());
    check(block ? cudaSuccess : cudaErrorMemoryAllocation, "Host malloc", size);
    return block;
}

Block& Block::operator=(Block&& other) noexcept
{
    Block{std::move(other)}.swap(*this);
    return *this;
}

Block::~Block()
{
    try {
        free();
    } catch (const std::exception& error) {
        if (std::uncaught_exceptions() == 0)
            std::fprintf(stderr, "%s\n", error.what());
    }
}

void Block::free()
{
    void* data = std::exchange(m_data, nullptr);
    if (data == nullptr)
        return;
    if (m_kind == Kind::Pinned || m_kind == Kind::Pageable)
        hostBytesHeld -= m_size.count();
    switch (m_kind) {
    case Kind::Device: traced("cudaFree", {.address = &data}, [&] { return cudaFree(data); }); break;
    case Kind::StreamOrdered:
        traced("cudaFreeAsync", {.stream = m_stream.ref, .address = &data},
               [&] { return cudaFreeAsync(data, m_stream.handle); });
        break;
    case Kind::Pinned: traced("cudaFreeHost", {}, [&] { return cudaFreeHost(data); }); break;
    case Kind::Pageable: std::free(data); break;
    }
}

void Block::swap(Block& other) noexcept
{
    std::swap(m_kind, other.m_kind);
    std::swap(m_size, other.m_size);
    std::swap(m_stream, other.m_stream);
    std::swap(m_data, other.m_data);
}

} // namespace streamscope

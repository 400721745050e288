#include "cuda/block_log.h"

namespace streamscope {

BlockNotes BlockLog::notes() const
{
    return {m_entries.data<BlockNote>(), m_count.data<unsigned long long>(), BlockMap::mostBlocks};
}

void BlockLog::clear() const
{
    check(cudaMemset(m_count.data(), 0, m_count.size().size()), "cudaMemset");
}

BlockMap BlockLog::read(const KernelTable& kernels) const
{
    unsigned long long count = 0;
    check(cudaMemcpy(&count, m_count.data(), sizeof count, cudaMemcpyDeviceToHost), "cudaMemcpy");
    std::vector<BlockNote> notes(std::min<std::size_t>(count, BlockMap::mostBlocks));
    check(cudaMemcpy(notes.data(), m_entries.data(), std::span{notes}.size_bytes(), cudaMemcpyDeviceToHost),
          "cudaMemcpy");
    std::ranges::sort(notes, {}, &BlockNote::start);

    BlockMap map{.leftOut = count - notes.size()};
    for (const ReadyKernel& kernel : kernels.kernels())
        map.kernels.push_back({displayName(kernel.step), kernel.shape});
    const auto timeOf = [&](std::uint64_t stamp) {
        return timeAt(static_cast<std::int64_t>(stamp - notes.front().start));
    };
    for (const BlockNote& note : notes)
        map.blocks.push_back({{timeOf(note.start), timeOf(note.end)}, note.sm, note.stream, note.kernel});
    return map;
}

} // namespace streamscope

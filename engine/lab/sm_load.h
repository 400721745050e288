#pragma once

#include "base/columns.h"
#include "protocol/block_map.h"
#include "workload/workload.h"

namespace streamscope {

/// A block map with how much of an SM each block takes.
class SmLoad {
public:
    /// Streams beyond this many share their colours.
    static constexpr std::size_t mostColours = 8;
    /// The share of an SM that each colour's blocks take.
    using Shares = std::array<float, mostColours>;

    /// From the trace that a request with `mapsBlocks` ends with.
    explicit SmLoad(const Trace& trace);

    const BlockMap& map() const { return m_map; }
    const TraceInfo& info() const { return m_info; }
    std::size_t smCount() const { return m_smCount; }
    std::size_t streamCount() const { return m_streamCount; }
    /// From the first block's start to the last one's end.
    Interval extent() const { return m_extent; }
    /// Of the whole GPU, averaged over the time in which any block ran.
    double meanShare() const { return m_meanShare; }
    std::size_t smsUsed() const { return m_smsUsed; }

    /// SM by SM, each column's mean.
    std::vector<Shares> sample(const Columns& columns) const;
    /// "4 blocks of big (stream 1)", a line for each, or nothing.
    std::string blocksAt(std::size_t sm, Time time) const;

private:
    BlockMap m_map;
    TraceInfo m_info;
    std::vector<float> m_shareOfKernel;
    std::size_t m_smCount = 0;
    std::size_t m_smsUsed = 0;
    std::size_t m_streamCount = 0;
    Interval m_extent;
    double m_meanShare = 0;
};

/// Throws InputError for a workload that cannot be mapped.
void requireOwnKernels(const Workload& workload);

/// The bundled block map of "LESSON:VARIANT". Null where there is none.
TracePtr recordedBlocksOf(std::string_view origin);

} // namespace streamscope

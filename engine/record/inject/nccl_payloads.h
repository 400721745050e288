#pragma once

#include "protocol/launcher_rank.h"
#include "record/inject/range_names.h"

#include <map>
#include <span>

namespace streamscope {

/// The numbers that NCCL gives its NVTX ranges.
enum class NcclField : std::uint8_t { Communicator, Parent, RankCount, Rank, Size, Peer };
/// NCCL's names for them.
constexpr auto namesOf(NcclField)
{
    return nameList("NCCL communicator ID", "Parent NCCL communicator ID", "No. of ranks", "Rank",
                    "Message size [bytes]", "Peer rank");
}

using NcclFields = std::array<std::optional<std::uint64_t>, enumNames<NcclField>.size()>;

/// Turns those into the arguments of a span, in bounded memory. Any thread may call it.
class NcclPayloads {
public:
    /// Remembers what a range that has made a communicator says of it.
    void learn(const NcclFields& fields);
    /// For a range such as ncclAllReduce. They last as long as this object. Empty where there is no more
    /// room.
    std::string_view argumentsOf(std::string_view range, const NcclFields& fields);
    /// In the largest communicator so far. None for a process that is a rank on each of several GPUs.
    JobPlace place() const;

private:
    mutable std::mutex m_mutex;
    std::map<std::uint64_t, JobPlace> m_communicators;
    JobPlace m_largest;
    bool m_hasSeveralRanks = false;
    RangeNames m_texts;
};

} // namespace streamscope

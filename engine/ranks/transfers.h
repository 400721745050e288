#pragma once

#include "trace/communication.h"
#include "trace/trace.h"

#include <stop_token>

// Each rank's communication kernels, with all that the trace says of what they move and among whom.
namespace streamscope {

/// A message's two ends, by their ranks in its group.
struct Route {
    std::uint32_t from = noIndex;
    std::uint32_t to = noIndex;

    friend auto operator<=>(const Route&, const Route&) = default;
};

/// What many kernels have in common. A figure that the trace does not give is 0.
struct TransferKind {
    CommunicationLibrary library = CommunicationLibrary::Nccl;
    Exchange exchange = Exchange::Unknown;
    Bytes bytes;
    bool areBytesPerRank = false; ///< As against the whole of what is gathered or scattered.
    std::string group;            ///< The same on all its ranks. Empty: unknown.
    std::uint32_t groupSize = 0;
    std::vector<Route> routes; ///< Of the sends and receives whose peers are known.

    /// Whether no rank can be done before the last has begun.
    bool needsEveryRank() const;
    /// Whether two ranks' kernels can be parts of one collective.
    bool agreesWith(const TransferKind& other) const;
    /// "all-reduce of 4 MiB".
    std::string text() const;
};

/// One communication kernel.
struct Transfer {
    Interval time;
    SpanId span = SpanId::None;
    LaneId stream = LaneId::None;
    std::uint32_t kind = 0;
    /// Of those that it is in, the one that kept it waiting longest. None where it has met no other rank's.
    std::uint32_t collective = noIndex;
    Time released; ///< When it could stop waiting for other ranks, and move data.

    Duration waiting() const { return released - time.start; }
    Duration moving() const { return time.end - released; }
};

/// One process's use of one GPU.
struct Participant {
    ProcessId process = ProcessId::Unknown;
    DeviceId device = DeviceId::First;
    Rank rank = Rank::None;
    std::vector<TransferKind> kinds;
    std::vector<Transfer> transfers; ///< By start, and then by span.

    const TransferKind& kindOf(std::uint32_t transfer) const { return kinds[transfers[transfer].kind]; }
};

/// Those that run communication kernels, none of which is matched yet. Linear, but for sorting. Throws
/// Cancelled.
std::vector<Participant> participantsOf(const Trace& trace, const std::stop_token& stop = {});

} // namespace streamscope

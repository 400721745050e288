#pragma once

#include "ranks/rank_tolerances.h"
#include "ranks/transfers.h"

namespace streamscope {

/// Some of one participant's transfers, in the order in which its peers have theirs.
struct TransferSeries {
    const Participant* participant = nullptr;
    std::uint32_t member = 0; ///< The participant's place.
    std::vector<std::uint32_t> transfers;

    std::size_t size() const { return transfers.size(); }
    Interval time(std::size_t at) const { return participant->transfers[transfers[at]].time; }
    const TransferKind& kind(std::size_t at) const { return participant->kindOf(transfers[at]); }
};

/// A group's collectives, or its messages from one rank to another: a series for each rank in the trace.
struct TransferChannel {
    std::vector<TransferSeries> series;
    bool isOfMessages = false;
};

struct Channels {
    std::vector<TransferChannel> named; ///< Those of collectives first. Each has two series or more.
    /// For each stream, the collectives whose group the trace does not name. Messages without their peers are
    /// in no channel, since order says nothing of who they are for.
    std::vector<TransferSeries> unnamed;
};

/// It refers to `participants`.
Channels channelsOf(std::span<const Participant> participants);

/// Whether a kernel lasted so much longer than its partner that it must have waited for it.
constexpr bool hasWaitedFor(Interval waiter, Interval comer)
{
    return waiter.length() >= tolerance::waitForPeer &&
           waiter.length() / tolerance::muchLonger >= comer.length();
}

/// How long after the earlier of two kernels ended the other began. Negative where they overlap.
constexpr Duration gapBetween(Interval a, Interval b)
{
    return std::max(a.start, b.start) - std::min(a.end, b.end);
}

} // namespace streamscope

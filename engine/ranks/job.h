#pragma once

#include "ranks/transfers.h"

namespace streamscope {

/// One of a job's transfers.
struct TransferRef {
    std::uint32_t member = noIndex;
    std::uint32_t transfer = noIndex;

    friend auto operator<=>(const TransferRef&, const TransferRef&) = default;
};

/// The kernels with which several ranks carry out one collective, or one send and its receive.
struct Collective {
    std::uint32_t firstPart = 0;
    std::uint32_t partCount = 0;
    TransferRef last; ///< The one that began last.
};

/// A trace's ranks, with their communication kernels matched.
struct Job {
    std::vector<Participant> members; ///< By rank. Each has one of its own.
    std::vector<Collective> collectives;
    std::vector<TransferRef> parts; ///< Of all the collectives.
    /// The trace names no ranks, so they are numbered in order of GPU and process.
    bool areRanksNumberedHere = false;
    std::uint32_t rankCount = 0;       ///< With those that the trace lacks. 0: unknown.
    std::vector<std::string> warnings; ///< Of collectives that do not match.

    const Transfer& operator[](TransferRef part) const
    {
        return members[part.member].transfers[part.transfer];
    }
    const TransferKind& kindOf(TransferRef part) const { return members[part.member].kindOf(part.transfer); }
    std::span<const TransferRef> partsOf(const Collective& collective) const
    {
        return std::span{parts}.subspan(collective.firstPart, collective.partCount);
    }
    /// Whether a part could not end until the last had begun.
    bool waitsIn(const Collective& collective, TransferRef part) const;
    /// Whether all the ranks that a transfer may have waited for are in the trace, and matched.
    bool isFullyMatched(TransferRef part) const;
    /// As the trace says, or else as many as were matched. 0: unknown.
    std::uint32_t groupSizeOf(TransferRef part) const;
    /// Without a `transfer` if the span is none of that member's.
    TransferRef transferOf(std::uint32_t member, SpanId span, Time start) const;
    /// None for a span that is no communication kernel. Linear in the ranks.
    std::optional<TransferRef> find(const Trace& trace, SpanId span) const;
};

using JobPtr = std::shared_ptr<const Job>;

/// Null for a trace without communication kernels. Linear, but for sorting. Throws Cancelled.
JobPtr jobOf(const Trace& trace, const std::stop_token& stop = {});

} // namespace streamscope

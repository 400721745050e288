#pragma once

#include "cuda/handles.h"
#include "cuda/kernel_arguments.h"
#include "cuda/traced_call.h"
#include "record/cupti/transcript.h"

#include <deque>

// Approximate times for GPU work, as soon as it starts and ends. Without CUPTI they are all there is. With it
// they fill the chart until its exact records come, which one long kernel can hold back for as long as it
// runs.
namespace streamscope {

/// Puts the GPU's two clocks on the host's.
class GpuClock {
public:
    /// While the GPU is idle and nobody polls.
    void setEventClock();
    void setStampClock(const KernelArguments& helperArguments, Stamp& stamp);

    Time ofStamp(std::uint64_t stamp) const
    {
        return timeAt(static_cast<std::int64_t>(stamp)) + m_stampOffset;
    }
    /// May keep `event` as its new reference and leave the old one in its place.
    Time ofEvent(OwnedEvent& event, bool mayKeep);

private:
    OwnedEvent m_reference;
    Time m_referenceTime;
    Duration m_stampOffset{};
};

struct TimerPolicy {
    /// The lab's own kernels write stamps. Events would change how streams share the hardware queues.
    bool stamps = false;
    /// Whatever has no stamps gets an event before and after it.
    bool events = false;
};

/// One stream's work, from its issue until it has been reported. One thread issues and another polls.
class WorkTimer {
public:
    /// Prepares for about `expected` pieces of work at a time, so that a pass need create no events.
    WorkTimer(TimerPolicy policy, std::span<Stamp> stamps, std::int64_t expected);

    /// More than a stream's queue holds.
    static constexpr std::size_t stampsNeeded = 2048;

    /// Calls `issue(Stamp*)`, which must put one piece of work into `stream`. The stamp may be null.
    void time(StreamView stream, const WorkRecord& work, bool canStamp, auto issue)
    {
        Ticket* ticket = open(stream, work, canStamp);
        if (ticket == nullptr) {
            issue(nullptr);
            return;
        }
        const CorrelationWatch watch{ticket->correlation};
        issue(ticket->stamp);
        close(*ticket, stream);
    }

    void poll(GpuClock& clock, Transcript& transcript);
    /// For work that is not to be reported. Only while the GPU is idle.
    void forget();

private:
    struct Ticket {
        WorkRecord work;
        Stamp* stamp = nullptr;
        OwnedEvent start;
        OwnedEvent end;
        std::atomic<Correlation> correlation = Correlation::None;
        std::atomic<bool> closed = false;
        bool started = false;
    };

    Ticket* open(StreamView stream, const WorkRecord& work, bool canStamp);
    static void close(Ticket& ticket, StreamView stream);
    OwnedEvent takeEvent();
    Ticket* oldest();
    void retireOldest();
    static bool report(Ticket& ticket, GpuClock& clock, Transcript& transcript);

    TimerPolicy m_policy;
    std::span<Stamp> m_stamps;
    std::uint64_t m_stampsUsed = 0;
    std::mutex m_mutex;
    std::deque<Ticket> m_tickets;
    std::vector<OwnedEvent> m_spareEvents;
};

} // namespace streamscope

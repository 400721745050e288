#include "cuda/work_timer.h"

#include "cuda/kernel_table.h"
#include "cuda/kernels.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// The quickest of a few round trips sets a clock best.
constexpr int clockReadings = 3;

bool hasFired(const OwnedEvent& event)
{
    const cudaError_t state = cudaEventQuery(event.get());
    if (state != cudaErrorNotReady)
        check(state, "A kernel or copy");
    return state == cudaSuccess;
}

} // namespace

void GpuClock::setEventClock()
{
    Duration quickest = Duration::max();
    for (int reading = 0; reading < clockReadings; ++reading) {
        OwnedEvent event = makeEvent(cudaEventDefault);
        const Time before = monotonicNow();
        check(cudaEventRecord(event.get(), nullptr), "cudaEventRecord");
        check(cudaEventSynchronize(event.get()), "cudaEventSynchronize");
        if (const Duration roundTrip = monotonicNow() - before; roundTrip < quickest) {
            quickest = roundTrip;
            m_reference = std::move(event);
            m_referenceTime = before + roundTrip * 3 / 4; // Most of the trip is the way there.
        }
    }
}

void GpuClock::setStampClock(const KernelArguments& helperArguments, Stamp& stamp)
{
    KernelArguments arguments = helperArguments;
    arguments.stamp = &stamp;
    const ReadyKernel reader{.function = stepKernels[0].spin, .shape = {{1, 1, 1}, {1, 1, 1}}};
    m_stampOffset = Duration::max();
    for (int reading = 0; reading < clockReadings; ++reading) {
        stamp.end = 0;
        check(reader.launch(arguments, nullptr), "cudaLaunchKernel");
        check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
        m_stampOffset =
            std::min(m_stampOffset, monotonicNow() - timeAt(static_cast<std::int64_t>(stamp.end)));
    }
}

Time GpuClock::ofEvent(OwnedEvent& event, bool mayKeep)
{
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, m_reference.get(), event.get()), "cudaEventElapsedTime");
    const auto elapsed =
        std::chrono::round<Duration>(std::chrono::duration<double, std::milli>{milliseconds});
    const Time time = m_referenceTime + elapsed;
    if (mayKeep && elapsed > 1s) { // Beyond that a float loses the tenths of a microsecond.
        std::swap(m_reference, event);
        m_referenceTime = time;
    }
    return time;
}

WorkTimer::WorkTimer(TimerPolicy policy, std::span<Stamp> stamps, std::int64_t expected)
    : m_policy(policy), m_stamps(stamps)
{
    while (policy.events && std::ssize(m_spareEvents) < 2 * expected)
        m_spareEvents.push_back(makeEvent(cudaEventDefault));
}

WorkTimer::Ticket* WorkTimer::open(StreamView stream, const WorkRecord& work, bool canStamp)
{
    const bool stamped = m_policy.stamps && canStamp;
    if (!stamped && !m_policy.events)
        return nullptr;
    const MutedScope muted;
    std::unique_lock lock{m_mutex};
    if (stamped && m_tickets.size() >= m_stamps.size())
        return nullptr;
    Ticket& ticket = m_tickets.emplace_back();
    ticket.work = work;
    ticket.work.stream = stream.ref;
    ticket.work.time.start = monotonicNow();
    if (stamped) {
        ticket.stamp = &m_stamps[m_stampsUsed++ % m_stamps.size()];
        ticket.stamp->start = 0;
        ticket.stamp->end = 0;
        return &ticket;
    }
    ticket.start = takeEvent();
    ticket.end = takeEvent();
    lock.unlock(); // Recording blocks when the stream's queue is full.
    check(cudaEventRecord(ticket.start.get(), stream.handle), "cudaEventRecord");
    return &ticket;
}

void WorkTimer::close(Ticket& ticket, StreamView stream)
{
    if (ticket.end) {
        const MutedScope muted;
        check(cudaEventRecord(ticket.end.get(), stream.handle), "cudaEventRecord");
    }
    ticket.closed = true;
}

OwnedEvent WorkTimer::takeEvent()
{
    if (m_spareEvents.empty())
        return makeEvent(cudaEventDefault);
    OwnedEvent event = std::move(m_spareEvents.back());
    m_spareEvents.pop_back();
    return event;
}

WorkTimer::Ticket* WorkTimer::oldest()
{
    const std::scoped_lock lock{m_mutex};
    return m_tickets.empty() ? nullptr : &m_tickets.front();
}

void WorkTimer::retireOldest()
{
    const std::scoped_lock lock{m_mutex};
    if (Ticket& ticket = m_tickets.front(); ticket.start) {
        m_spareEvents.push_back(std::move(ticket.start));
        m_spareEvents.push_back(std::move(ticket.end));
    }
    m_tickets.pop_front();
}

/// Returns whether the ticket is done with.
bool WorkTimer::report(Ticket& ticket, GpuClock& clock, Transcript& transcript)
{
    const bool closed = ticket.closed;
    WorkRecord& work = ticket.work;
    work.correlation = ticket.correlation;
    if (work.correlation == Correlation::None)
        return closed; // Not issued yet, or Thrust found nothing to do.

    const bool ended = closed && (ticket.stamp != nullptr ? ticket.stamp->end != 0 : hasFired(ticket.end));
    const bool startsNow =
        !ticket.started && (ticket.stamp != nullptr ? ticket.stamp->start != 0 : hasFired(ticket.start));
    if (startsNow) {
        const Time start =
            ticket.stamp != nullptr ? clock.ofStamp(ticket.stamp->start) : clock.ofEvent(ticket.start, false);
        work.time.start = std::max(work.time.start, start);
        ticket.started = true;
    }
    if (!ended && !startsNow)
        return false;
    work.certainty = ended ? Certainty::Approximate : Certainty::Running;
    work.time.end = work.time.start;
    if (ended) {
        const Time end =
            ticket.stamp != nullptr ? clock.ofStamp(ticket.stamp->end) : clock.ofEvent(ticket.end, true);
        work.time.end = std::max(work.time.end, end);
    }
    transcript.add(work);
    return ended;
}

void WorkTimer::poll(GpuClock& clock, Transcript& transcript)
{
    // A stream ends its work in order. Stop at what was issued after now, or a storm would keep us here.
    const Time now = monotonicNow();
    for (Ticket* ticket = oldest();
         ticket != nullptr && ticket->work.time.start <= now && report(*ticket, clock, transcript);
         ticket = oldest())
        retireOldest();
}

void WorkTimer::forget()
{
    while (oldest() != nullptr)
        retireOldest();
}

} // namespace streamscope

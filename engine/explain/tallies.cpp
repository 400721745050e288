#include "explain/findings.h"

#include <map>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t mostEvidence = 100;

class Tallier {
public:
    explicit Tallier(const Recording& recording) : m_recording(recording) {}

    Tallies run() &&
    {
        for (CommandIndex index = 0; index < m_recording.calls.size(); ++index)
            countCall(index);
        if (!m_recording.endsWithWork && m_recording.closing >= m_recording.ownCodeGap() &&
            !m_recording.work.empty())
            add(Cause::HostBusy, {}, m_recording.closing, false);
        countRoomWaits();
        countWork();
        for (std::size_t cause = 0; cause < causeCount; ++cause) {
            CauseTally& tally = m_tallies[cause];
            trim(tally);
            if (tally.count > 0)
                std::erase_if(tally.longest, [](const CauseTally::Wait& wait) { return wait.length == 0ns; });
            else
                tally.count = m_hidden[cause];
        }
        leadWithCostliestCall();
        return std::move(m_tallies);
    }

private:
    /// Any function can be slow, and the one to change is the one that takes most in all. The longest single
    /// call is often the one that starts CUDA.
    void leadWithCostliestCall()
    {
        struct Function {
            Duration total{};
            CauseTally::Wait longest;
        };
        std::map<std::string_view, Function> functions;
        for (CommandIndex index = 0; index < m_recording.calls.size(); ++index) {
            const RecordedCall& call = m_recording.calls[index];
            if (call.cause != Cause::BlockingCall || call.blame != call.cause || call.span == SpanId::None)
                continue;
            Function& function = functions[m_recording.trace->name(call.span)];
            function.total += call.waited;
            if (call.waited > function.longest.length)
                function.longest = {call.waited, {index}};
        }
        const auto costliest =
            std::ranges::max_element(functions, {}, [](const auto& entry) { return entry.second.total; });
        if (costliest == functions.end() || costliest->second.total == 0ns)
            return;
        const CauseTally::Wait lead = costliest->second.longest;
        std::vector<CauseTally::Wait>& waits = m_tallies[indexOf(Cause::BlockingCall)].longest;
        std::erase_if(waits,
                      [&](const CauseTally::Wait& wait) { return wait.node.index == lead.node.index; });
        waits.insert(waits.begin(), lead);
    }

    void countCall(CommandIndex index)
    {
        const HostCommand& command = m_recording.program.commands[index];
        const RecordedCall& call = m_recording.calls[index];
        if (call.cause && call.cause == call.blame)
            add(*call.cause, {index}, call.waited, call.inferred);
        else if (call.blame)
            m_tallies[indexOf(*call.blame)].total += call.waited;
        if (call.releasesPool) {
            add(Cause::PoolRelease, {index}, 0ns, false);
            m_tallies[indexOf(Cause::PoolRelease)].total += command.tail;
        }
        if (call.followsOwnCode)
            add(Cause::HostBusy, {index}, std::max(command.gap, command.handOff), false);
        if (command.action == Action::WaitForEvent && !call.carriesData)
            add(Cause::EventWait, {index}, 0ns, false);
    }

    void countRoomWaits()
    {
        std::vector<Duration> withoutRoom(m_recording.roomWaits.empty() ? 0 : m_recording.work.size());
        for (const RoomWait& wait : m_recording.roomWaits)
            withoutRoom[wait.work] += wait.time.length();
        for (WorkIndex index = 0; index < withoutRoom.size(); ++index) {
            if (withoutRoom[index] > 0ns)
                add(Cause::GpuFull, {index, true}, withoutRoom[index], m_recording.work[index].inferred);
        }
    }

    void countWork()
    {
        const Program& program = m_recording.program;
        const bool defaultStreamOrders = m_recording.threadsShareDefaultStream ||
                                         std::ranges::any_of(program.streams, [](const StreamSpec& stream) {
                                             return stream.flavour == StreamFlavour::Blocking ||
                                                    stream.flavour == StreamFlavour::PerThread;
                                         });
        for (WorkIndex index = 0; index < program.work.size(); ++index) {
            const RecordedWork& work = m_recording.work[index];
            const StreamFlavour flavour = program.streams[program.work[index].stream].flavour;
            if (program.work[index].kind == SpanKind::Callback)
                add(Cause::HostCallback, {index, true}, work.time.end - holdsStreamFrom(index), false);
            else if (work.cause && !isCountedElsewhere(work))
                add(*work.cause, {index, true}, work.waited, work.inferred);
            else if (flavour == StreamFlavour::LegacyDefault && defaultStreamOrders)
                add(Cause::DefaultStream, {index, true}, 0ns, false);
        }
    }

    /// As a wait for room, as the callback that it waited for, or as its launch, in which the code was
    /// loaded.
    bool isCountedElsewhere(const RecordedWork& work) const
    {
        const RecordedCall& call = m_recording.calls[work.command];
        return work.cause == Cause::GpuFull || (work.cause == Cause::HostCallback && !work.inferred) ||
               (work.cause == Cause::LazyLoading && call.blame == Cause::LazyLoading &&
                work.time.start < call.time.end + coincidence);
    }

    Time holdsStreamFrom(WorkIndex index) const
    {
        const RecordedWork& work = m_recording.work[index];
        const Time launched = std::min(m_recording.launchOf(index), work.time.start);
        return work.previous == noIndex ? launched
                                        : std::max(launched, m_recording.work[work.previous].time.end);
    }

    void add(Cause cause, Node node, Duration length, bool inferred)
    {
        CauseTally& tally = m_tallies[indexOf(cause)];
        ++(length > 0ns ? tally.count : m_hidden[indexOf(cause)]);
        // A million long waits side by side would overflow the sum.
        const Duration counted = std::clamp<Duration>(length, 0ns, Duration::max() / 2 - tally.total);
        tally.total += counted;
        tally.inferred += inferred ? counted : 0ns;
        if (node.index == noIndex)
            return;
        tally.longest.push_back({counted, node});
        if (tally.longest.size() > 8 * mostEvidence)
            trim(tally);
    }

    static void trim(CauseTally& tally)
    {
        const auto longer = [](const CauseTally::Wait& a, const CauseTally::Wait& b) {
            return std::tuple{b.length, a.node.index, a.node.isWork} <
                   std::tuple{a.length, b.node.index, b.node.isWork};
        };
        const std::size_t kept = std::min(tally.longest.size(), mostEvidence);
        std::ranges::partial_sort(tally.longest, tally.longest.begin() + static_cast<std::ptrdiff_t>(kept),
                                  longer);
        tally.longest.resize(kept);
    }

    const Recording& m_recording;
    Tallies m_tallies;
    std::array<std::size_t, causeCount> m_hidden{}; ///< The waits of no length.
};

} // namespace

Tallies tallyWaits(const Recording& recording)
{
    return Tallier{recording}.run();
}

} // namespace streamscope

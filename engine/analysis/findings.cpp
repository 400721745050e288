#include "analysis/findings.h"

#include "analysis/replay.h"
#include "trace/coverage.h"

#include <atomic>
#include <future>
#include <numeric>
#include <thread>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t mostEvidence = 100;
/// A cause that costs less than this share of the wall time is not a finding.
constexpr int leastLossPercent = 2;
/// Every pipeline's copies queue while it fills. Beyond this share of the wall time the bus is the limit.
constexpr int busBoundPercent = 20;
/// Smaller programs replay faster than a thread starts.
constexpr std::size_t leastWorkForThreads = 20'000;

/// Causes that serialize work by themselves, so that one can hide another.
constexpr CauseSet serializers{
    Cause::HostSync,  Cause::DeviceFree,   Cause::HostAlloc,      Cause::PageableCopy,  Cause::DefaultStream,
    Cause::EventWait, Cause::HostCallback, Cause::LaunchBlocking, Cause::HardwareQueue, Cause::BlockingCall};

/// Each thread holds a copy of the program, so the largest get only two.
std::size_t replayThreadsFor(const Recording& recording)
{
    constexpr std::size_t mostCommandsCopied = 12'000'000;
    if (recording.work.size() < leastWorkForThreads)
        return 1;
    const std::size_t affordable = std::clamp<std::size_t>(mostCommandsCopied / recording.calls.size(), 2, 8);
    return std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, affordable);
}

class Tallies {
public:
    explicit Tallies(const Recording& recording)
    {
        for (CommandIndex index = 0; index < recording.calls.size(); ++index)
            countCall(recording, index);
        if (!recording.endsWithWork && recording.closing >= recording.ownCodeGap() && !recording.work.empty())
            add(Cause::HostBusy, {}, recording.closing, false);
        std::vector<Duration> withoutRoom(recording.roomWaits.empty() ? 0 : recording.work.size());
        for (const RoomWait& wait : recording.roomWaits)
            withoutRoom[wait.work] += wait.time.length();
        const bool hasFences = std::ranges::any_of(recording.program.streams, [](const StreamSpec& stream) {
            return stream.flavour == StreamFlavour::Blocking || stream.flavour == StreamFlavour::PerThread;
        });
        for (WorkIndex index = 0; index < recording.work.size(); ++index) {
            const RecordedWork& work = recording.work[index];
            const StreamSpec& stream = recording.program.streams[recording.program.work[index].stream];
            if (!withoutRoom.empty() && withoutRoom[index] > 0ns)
                add(Cause::GpuFull, {index, true}, withoutRoom[index], work.inferred);
            if (recording.program.work[index].kind == SpanKind::Callback)
                add(Cause::HostCallback, {index, true}, work.time.end - holdsStreamFrom(recording, index),
                    false);
            else if (work.cause && work.cause != Cause::GpuFull &&
                     (work.cause != Cause::HostCallback || work.inferred))
                add(*work.cause, {index, true}, work.waited, work.inferred);
            else if (stream.flavour == StreamFlavour::LegacyDefault &&
                     (hasFences || recording.threadsShareDefaultStream))
                add(Cause::DefaultStream, {index, true}, 0ns, false);
        }
        for (CauseTally& tally : m_tallies) {
            trim(tally);
            if (tally.count > 0)
                std::erase_if(tally.longest, [](const CauseTally::Wait& wait) { return wait.length == 0ns; });
        }
        for (std::size_t cause = 0; cause < causeCount; ++cause)
            m_tallies[cause].count = m_tallies[cause].count > 0 ? m_tallies[cause].count : m_hidden[cause];
    }

    const CauseTally& operator[](Cause cause) const { return m_tallies[indexOf(cause)]; }

private:
    static Time holdsStreamFrom(const Recording& recording, WorkIndex index)
    {
        const RecordedWork& work = recording.work[index];
        const Time launched = std::min(recording.launchOf(index), work.time.start);
        return work.previous == noIndex ? launched
                                        : std::max(launched, recording.work[work.previous].time.end);
    }

    void countCall(const Recording& recording, CommandIndex index)
    {
        const HostCommand& command = recording.program.commands[index];
        const RecordedCall& call = recording.calls[index];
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

    std::array<CauseTally, causeCount> m_tallies;
    std::array<std::size_t, causeCount> m_hidden{};
};

class Ranker {
public:
    Ranker(const Recording& recording, std::stop_token stop)
        : m_recording(recording),
          m_tallies(recording),
          m_stop(std::move(stop)),
          m_leastLoss(std::max(recording.wall.length() / 100 * leastLossPercent, 1ns))
    {
    }

    Explanation run(std::span<const Node> criticalPath) &&
    {
        replayEachFix();
        shareJointGains();
        measureFullGpu();
        measureBusyBus(criticalPath);

        Explanation explanation{.wall = m_recording.wall.length(), .replayWall = m_replayWall};
        CauseSet fixable;
        for (Finding& finding : m_candidates) {
            if (finding.lost < m_leastLoss || m_tallies[finding.cause].count == 0)
                continue;
            if (finding.predictedWall)
                fixable.insert(finding.cause);
            complete(finding);
            explanation.findings.push_back(std::move(finding));
        }
        std::ranges::stable_sort(explanation.findings, std::greater{}, &Finding::lost);
        if (fixable.list().size() > 1)
            explanation.predictedWallWithAll = replay({fixable}).front();
        return explanation;
    }

private:
    /// Each distinct set is replayed once.
    std::vector<Duration> replay(const std::vector<CauseSet>& sets)
    {
        const auto known = [this](CauseSet set) { return std::ranges::find(m_replays, set, &Replay::fixes); };
        const std::size_t first = m_replays.size();
        for (const CauseSet set : sets) {
            if (known(set) == m_replays.end())
                m_replays.push_back({set});
        }
        std::atomic<std::size_t> next = first;
        const auto work = [&](ReplayMemory& scratch) {
            for (std::size_t at = next++; at < m_replays.size() && !m_stop.stop_requested(); at = next++)
                m_replays[at].wall = replayWall(m_recording, m_replays[at].fixes, scratch);
        };
        std::vector<std::future<void>> helpers;
        for (std::size_t helper = 1; helper < std::min(m_scratch.size(), m_replays.size() - first); ++helper)
            helpers.push_back(std::async(std::launch::async, work, std::ref(m_scratch[helper])));
        work(m_scratch.front());
        std::ranges::for_each(helpers, &std::future<void>::get);
        throwIfStopped(m_stop);

        std::vector<Duration> walls(sets.size());
        std::ranges::transform(sets, walls.begin(), [&](CauseSet set) { return known(set)->wall; });
        return walls;
    }

    bool hasFix(Cause cause) const
    {
        const auto overtakes = [](const RecordedWork& work) { return work.overtakes != noIndex; };
        return cause != Cause::GpuFull &&
               (cause != Cause::CopyEngine || std::ranges::any_of(m_recording.work, overtakes));
    }

    /// Where every fix at once gains nothing, a large trace is spared a replay for each.
    bool gainsAnything(std::span<const CauseSet> sets)
    {
        const std::vector<Duration> walls =
            replay({{}, std::reduce(sets.begin(), sets.end(), CauseSet{}, std::bit_or{})});
        return std::chrono::abs(walls[0] - walls[1]) >= m_leastLoss / 2;
    }

    void replayEachFix()
    {
        std::vector<CauseSet> sets{CauseSet{}};
        for (std::size_t index = 0; index < causeCount; ++index) {
            const auto cause = static_cast<Cause>(index);
            m_candidates[index].cause = cause;
            if (m_tallies[cause].count > 0 && serializers.contains(cause))
                m_serializers.insert(cause);
            if (m_tallies[cause].total >= m_leastLoss / 4 && hasFix(cause))
                sets.push_back({cause});
        }
        if (m_serializers.list().size() > 1)
            sets.push_back(m_serializers);
        if (m_recording.work.size() >= leastWorkForThreads && sets.size() > 3 && !gainsAnything(sets)) {
            sets.resize(1);
            m_serializers = {};
        }
        const std::vector<Duration> walls = replay(sets);
        m_replayWall = walls.front();
        for (std::size_t at = 1; at < sets.size(); ++at) {
            if (const auto causes = sets[at].list(); causes.size() == 1) {
                Finding& finding = m_candidates[indexOf(causes.front())];
                finding.predictedWall = walls[at];
                finding.lost = std::max(m_replayWall - walls[at], 0ns);
            }
        }
    }

    /// Where two causes each keep the streams in turn, fixing either alone gains nothing. What fixing them
    /// together gains beyond their own gains is shared evenly among those without which it is not had.
    void shareJointGains()
    {
        const std::vector<Cause> causes = m_serializers.list();
        if (causes.size() < 2)
            return;
        const Duration allFixed = replay({m_serializers}).front();
        Duration joint = m_replayWall - allFixed;
        std::vector<CauseSet> sets;
        for (const Cause cause : causes) {
            joint -= m_candidates[indexOf(cause)].lost;
            sets.push_back(m_serializers.without(cause));
        }
        if (joint < 2 * m_leastLoss)
            return;
        const std::vector<Duration> walls = replay(sets);
        CauseSet partners;
        for (std::size_t at = 0; at < causes.size(); ++at) {
            if (walls[at] - allFixed - m_candidates[indexOf(causes[at])].lost >= m_leastLoss)
                partners.insert(causes[at]);
        }
        const std::vector<Cause> sharers = partners.list();
        if (sharers.size() < 2)
            return;
        const Duration together = replay({partners}).front();
        for (const Cause cause : sharers) {
            Finding& finding = m_candidates[indexOf(cause)];
            finding.lost += joint / std::ssize(sharers);
            finding.predictedWall = replay({CauseSet{cause}}).front();
            finding.needs = partners.without(cause);
            finding.predictedWallWithNeeds = together;
        }
    }

    void measureFullGpu()
    {
        std::vector<Interval> waits;
        for (const RoomWait& wait : m_recording.roomWaits) {
            if (wait.time.length() > 0ns)
                waits.push_back(wait.time);
        }
        m_candidates[indexOf(Cause::GpuFull)].lost = Coverage{waits}.total();
    }

    /// Copies of one size gain nothing by changing places, yet the bus may be what limits the program.
    void measureBusyBus(std::span<const Node> criticalPath)
    {
        Finding& finding = m_candidates[indexOf(Cause::CopyEngine)];
        if (finding.lost >= m_leastLoss)
            return;
        std::vector<Interval> waits;
        for (const Node node : criticalPath) {
            if (node.isWork && m_recording.work[node.index].cause == Cause::CopyEngine) {
                const RecordedWork& work = m_recording.work[node.index];
                waits.push_back({work.ready - work.waited, work.ready});
            }
        }
        const Duration queued = Coverage{waits}.total();
        finding.predictedWall.reset();
        finding.lost = queued >= m_recording.wall.length() / 100 * busBoundPercent ? queued : 0ns;
    }

    void complete(Finding& finding) const
    {
        const CauseTally& tally = m_tallies[finding.cause];
        finding.count = tally.count;
        for (const CauseTally::Wait& wait : tally.longest) {
            const std::uint32_t index = wait.node.index;
            SpanId span = wait.node.isWork ? m_recording.work[index].span : m_recording.calls[index].span;
            if (finding.cause == Cause::HostBusy) {
                const Time end = m_recording.calls[index].time.start;
                const SpanId named = m_recording.namedTimeIn(index, {end - wait.length, end});
                if (named != SpanId::None && m_recording.trace->time(named).length() <= 2 * wait.length)
                    span = named;
            }
            finding.evidence.push_back(span);
        }
        describe(finding, tally, m_recording);
        finding.confidence = finding.assumptions.empty() ? Confidence::Observed : Confidence::Inferred;
    }

    struct Replay {
        CauseSet fixes;
        Duration wall{};
    };

    const Recording& m_recording;
    Tallies m_tallies;
    std::stop_token m_stop;
    Duration m_leastLoss;
    Duration m_replayWall{};
    CauseSet m_serializers; ///< Those that the trace has.
    std::array<Finding, causeCount> m_candidates;
    std::vector<Replay> m_replays;
    std::vector<ReplayMemory> m_scratch{replayThreadsFor(m_recording)};
};

Node lastToEnd(const Recording& recording)
{
    Node last;
    Time end = Time::min();
    for (WorkIndex index = 0; index < recording.work.size(); ++index) {
        if (recording.work[index].time.end >= end) {
            last = {index, true};
            end = recording.work[index].time.end;
        }
    }
    for (CommandIndex index = 0; !recording.endsWithWork && index < recording.calls.size(); ++index) {
        if (recording.calls[index].time.end >= end) {
            last = {index};
            end = recording.calls[index].time.end;
        }
    }
    return last;
}

} // namespace

std::vector<Node> criticalPathOf(const Recording& recording)
{
    std::vector<Node> path;
    // Waits for room and engines follow start order, not issue order, so bad times could close a loop.
    std::vector<bool> visited(recording.work.size());
    bool cameFromItsWork = false;
    for (Node node = lastToEnd(recording); node.index != noIndex;) {
        if (node.isWork) {
            if (visited[node.index])
                break;
            visited[node.index] = true;
            path.push_back(node);
            const RecordedWork& work = recording.work[node.index];
            cameFromItsWork = work.heldBy == noIndex;
            node = cameFromItsWork ? Node{work.command} : Node{work.heldBy, true};
            continue;
        }
        const RecordedCall& call = recording.calls[node.index];
        const HostCommand& command = recording.program.commands[node.index];
        const bool isListed =
            path.size() >= 2 && !path[path.size() - 2].isWork && path[path.size() - 2].index == node.index;
        if (call.span != SpanId::None && !isListed)
            path.push_back(node);
        if (call.awaited != noIndex && !std::exchange(cameFromItsWork, false))
            node = {call.awaited, true};
        else
            node = {call.span == SpanId::None     ? command.follows
                    : command.handedBy != noIndex ? command.handedBy
                                                  : call.previous};
        cameFromItsWork = false;
    }
    std::ranges::reverse(path);
    return path;
}

Explanation findCauses(const Recording& recording, std::span<const Node> criticalPath,
                       const std::stop_token& stop)
{
    return Ranker{recording, stop}.run(criticalPath);
}

} // namespace streamscope

#include "explain/findings.h"

#include "base/stopping.h"
#include "explain/replay.h"
#include "trace/coverage.h"

#include <atomic>
#include <future>
#include <numeric>
#include <thread>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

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

class Ranker {
public:
    Ranker(const Recording& recording, std::stop_token stop)
        : m_recording(recording),
          m_tallies(tallyWaits(recording)),
          m_stop(std::move(stop)),
          m_leastLoss(std::max(recording.wall.length() / 100 * leastLossPercent, 1ns)),
          m_scratch(replayThreadsFor(recording))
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
            if (finding.lost < m_leastLoss || tallyOf(finding.cause).count == 0)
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
    const CauseTally& tallyOf(Cause cause) const { return m_tallies[indexOf(cause)]; }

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
            if (tallyOf(cause).count > 0 && serializers.contains(cause))
                m_serializers.insert(cause);
            if (tallyOf(cause).total >= m_leastLoss / 4 && hasFix(cause))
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
        const CauseTally& tally = tallyOf(finding.cause);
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
    std::vector<ReplayMemory> m_scratch; ///< For each thread that replays.
};

} // namespace

Explanation findCauses(const Recording& recording, std::span<const Node> criticalPath,
                       const std::stop_token& stop)
{
    return Ranker{recording, stop}.run(criticalPath);
}

} // namespace streamscope

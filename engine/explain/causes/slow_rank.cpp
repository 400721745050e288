#include "explain/rule.h"
#include "ranks/process_ranks.h"
#include "ranks/rank_tolerances.h"
#include "trace/labels.h"

#include <set>

namespace streamscope {
namespace {

/// What the kernels of one name come to on one rank.
struct KernelSum {
    Duration time{};
    std::size_t launches = 0;
    double blocks = 0;
    WorkIndex example = noIndex;

    bool isMoreWorkThan(const KernelSum& other) const
    {
        return static_cast<double>(launches) > static_cast<double>(other.launches) * tolerance::slowRank ||
               blocks > other.blocks * tolerance::slowRank;
    }
};

class SlowRank final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    /// Sets each rank's kernel time in each step against a typical rank's.
    void claimRest(Claims& claims) override
    {
        if (m_graph.program.seats.empty())
            return;
        gatherKernels();
        std::map<std::uint32_t, std::vector<std::uint32_t>> circles;
        for (const std::uint32_t member : m_kernels | std::views::keys)
            circles[m_graph.ranks->members[member].circle].push_back(member);
        for (const auto& circle : circles | std::views::values) {
            for (std::size_t step = 0; step < stepCount(); ++step)
                claimIn(claims, circle, step);
        }
    }

    void fix(Replay& replay) const override
    {
        for (const auto& [index, time] : m_surpluses)
            replay.work(index).duration -= std::min(time, replay.work(index).duration);
    }

    void describe(Words& words) const override;

private:
    /// One rank's step that took longer than a typical rank's.
    struct Excess {
        std::span<const WorkIndex> kernels;
        std::span<const WorkIndex> typical;
        std::size_t step = 0;
    };

    void claimIn(Claims& claims, std::span<const std::uint32_t> circle, std::size_t step)
    {
        const RankTimes& ranks = *m_graph.ranks;
        std::vector<std::pair<Duration, std::uint32_t>> times;
        for (const std::uint32_t member : circle) {
            if (const std::span<const WorkIndex> kernels = kernelsIn(member, step); !kernels.empty())
                times.emplace_back(timeOf(kernels), member);
        }
        if (times.empty())
            return;
        std::ranges::sort(times);
        const auto [usual, typical] = typicalOf(times, step);
        for (const auto& [time, member] : times) {
            const RankTime& own = ranks.members[member];
            // Behind a later rank it is never the last, and would be once that is cured.
            const bool holdsOthersUp =
                own.lastArrivals > 0 || ratio(own.lateness, ranks.wall.length()) >= tolerance::leastStepLoss;
            if (time <= shareOf(usual, tolerance::slowRank) || !holdsOthersUp)
                continue;
            const Excess& excess =
                m_excesses.emplace_back(kernelsIn(member, step), kernelsIn(typical, step), step);
            spread(time - usual, excess);
            const WorkIndex longest =
                std::ranges::max(excess.kernels, {}, [this](WorkIndex index) { return durationOf(index); });
            claims.count(m_cause, {{NodeKind::Work, longest}, time - usual});
        }
    }

    /// The median of `times`, which are in order. Where most ranks are late it is the median of the others,
    /// if they do as much: a rank with less to do is no measure of the rest.
    std::pair<Duration, std::uint32_t> typicalOf(std::span<const std::pair<Duration, std::uint32_t>> times,
                                                 std::size_t step) const
    {
        const auto median = times[(times.size() - 1) / 2];
        std::vector<std::pair<Duration, std::uint32_t>> onTime;
        std::ranges::copy_if(times, std::back_inserter(onTime),
                             [this](const auto& one) { return !m_graph.ranks->members[one.second].isLate; });
        if (onTime.empty() || 2 * onTime.size() >= times.size())
            return median;
        const auto quicker = onTime[(onTime.size() - 1) / 2];
        const auto workOf = [&](std::uint32_t member) {
            KernelSum sum;
            for (const WorkIndex index : kernelsIn(member, step))
                add(index, sum);
            return sum;
        };
        return workOf(median.second).isMoreWorkThan(workOf(quicker.second)) ? median : quicker;
    }

    /// Lays a step's `surplus` on the kernels that outlast the typical rank's of the same name and turn.
    /// Where in a step the time goes decides how long the others wait.
    void spread(Duration surplus, const Excess& excess)
    {
        std::map<StringId, std::vector<Duration>> typical;
        for (const WorkIndex index : excess.typical | std::views::reverse)
            typical[m_graph.detailOf(index).name].push_back(durationOf(index));
        const std::size_t first = m_surpluses.size();
        Duration sum{};
        for (const WorkIndex index : excess.kernels) {
            Duration longer = durationOf(index);
            if (std::vector<Duration>& like = typical[m_graph.detailOf(index).name]; !like.empty()) {
                longer -= like.back();
                like.pop_back();
            }
            if (longer > Duration{})
                sum += m_surpluses.emplace_back(index, longer).second;
        }
        for (auto& [index, time] : std::span{m_surpluses}.subspan(first))
            time = shareOf(time, ratio(surplus, sum));
    }

    void gatherKernels()
    {
        for (const WorkIndex index : m_graph.workIndices()) {
            const std::uint32_t member = m_graph.members[m_graph.program.gpuOf(index)];
            const WorkNode& work = m_graph.work[index];
            const bool isFromBefore = m_graph.steps && work.time.start == m_graph.wall.start;
            if (member != noIndex && !isFromBefore && m_graph.program.work[index].kind == SpanKind::Kernel &&
                !m_graph.isCollective(index))
                m_kernels[member].push_back(index);
        }
    }

    std::size_t stepCount() const { return m_graph.steps ? m_graph.steps->steady.size() : 1; }

    /// Equal numbers of launches, since ranks do not begin their steps at one moment. None in a step that the
    /// rank's file lacks most of.
    std::span<const WorkIndex> kernelsIn(std::uint32_t member, std::size_t step) const
    {
        const std::span<const WorkIndex> kernels = m_kernels.at(member);
        const Interval recorded = m_graph.ranks->members[member].recorded;
        std::size_t firstStep = 0;
        std::size_t endStep = stepCount();
        if (m_graph.steps) {
            const std::vector<SteadyStep>& steps = m_graph.steps->steady;
            const auto middleOf = [](const SteadyStep& one) {
                return one.time.start + one.time.length() / 2;
            };
            const auto endOf = [](const SteadyStep& one) { return one.time.end; };
            firstStep = std::ranges::upper_bound(steps, recorded.start, {}, endOf) - steps.begin();
            endStep = std::ranges::upper_bound(steps, recorded.end, {}, middleOf) - steps.begin();
        } else if (recorded != allTime) {
            return {};
        }
        if (step < firstStep || step >= endStep)
            return {};
        const auto startOf = [&](std::size_t one) {
            return kernels.size() * (one - firstStep) / (endStep - firstStep);
        };
        return kernels.subspan(startOf(step), startOf(step + 1) - startOf(step));
    }

    Duration durationOf(WorkIndex index) const { return m_graph.program.work[index].duration; }

    Duration timeOf(std::span<const WorkIndex> kernels) const
    {
        Duration time{};
        for (const WorkIndex index : kernels)
            time += durationOf(index);
        return time;
    }

    void add(WorkIndex index, KernelSum& sum) const
    {
        sum = {std::min(sum.time + durationOf(index), Duration::max() / 4), sum.launches + 1,
               sum.blocks + static_cast<double>(m_graph.detailOf(index).shape.grid.count()), index};
    }

    void addUp(std::span<const WorkIndex> kernels, std::map<StringId, KernelSum>& sums) const
    {
        for (const WorkIndex index : kernels)
            add(index, sums[m_graph.detailOf(index).name]);
    }

    std::map<std::uint32_t, std::vector<WorkIndex>> m_kernels; ///< By member, in order of issue.
    std::vector<Excess> m_excesses;
    std::vector<std::pair<WorkIndex, Duration>> m_surpluses; ///< What the fix takes from each kernel.
};

void SlowRank::describe(Words& words) const
{
    Finding& finding = words.finding;
    std::map<StringId, KernelSum> slow;
    std::map<StringId, KernelSum> typical;
    std::set<std::size_t> steps;
    for (const Excess& excess : m_excesses) {
        const Rank rank =
            m_graph.ranks->rankOf(m_graph.members[m_graph.program.gpuOf(excess.kernels.front())]);
        if (finding.ranks.empty() || std::ranges::count(finding.ranks, rank) > 0) {
            addUp(excess.kernels, slow);
            addUp(excess.typical, typical);
            steps.insert(excess.step);
        }
    }
    finding.count = steps.size();
    const auto& [name, own] = *std::ranges::max_element(
        slow, {}, [&typical](const auto& entry) { return entry.second.time - typical[entry.first].time; });
    const KernelSum& usual = typical[name];
    const bool hasMoreWork = own.isMoreWorkThan(usual);
    const std::string who = finding.ranks.empty() ? "" : ranksText(finding.ranks);
    finding.title = who.empty()   ? "The ranks' kernels take unequal times"
                    : hasMoreWork ? fmt::format("The GPU has more work on {}", who)
                                  : fmt::format("The same kernels are slower on {}", who);
    // No line makes a GPU slow.
    finding.site.clear();
    finding.stack.clear();
    finding.summary = fmt::format(
        "A rank's kernels took longer than a typical rank's {}. The most is in {}: {} in {}, against {} in "
        "{}. The prediction is for every rank as quick as that one.",
        words.howOften(),
        spanLabel(m_graph.trace->catalog(), m_graph.trace->detailId(m_graph.work[own.example].span)),
        formatDuration(own.time), counted(own.launches, "launch", "launches"), formatDuration(usual.time),
        usual.launches);
    words.advise(
        hasMoreWork || who.empty()
            ? "Share the work evenly: give the ranks batches of like size and length, and the stages of a "
              "pipeline like times."
            : "If its inputs are as large as the others', the GPU is slow. Look at its clocks and "
              "temperature (nvidia-smi -q -d PERFORMANCE) and for other programs on it, or move the rank.");
}

} // namespace

STREAMSCOPE_RULE(SlowRank)

} // namespace streamscope

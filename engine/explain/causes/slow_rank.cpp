#include "explain/rule.h"
#include "ranks/process_ranks.h"
#include "ranks/rank_tolerances.h"
#include "trace/labels.h"

namespace streamscope {
namespace {

/// What the kernels of one name come to on one rank.
struct KernelSum {
    Duration time{};
    std::size_t launches = 0;
    double blocks = 0;
    WorkIndex example = noIndex;
};

class SlowRank final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    /// Sets each rank's kernel time in each step against the median rank's.
    void claimRest(Claims& claims) override
    {
        if (m_graph.program.seats.empty())
            return;
        gatherKernels();
        const std::size_t steps = m_graph.steps ? m_graph.steps->steady.size() : 1;
        std::map<std::uint32_t, std::vector<std::uint32_t>> circles;
        for (const std::uint32_t member : m_kernels | std::views::keys)
            circles[m_graph.ranks->members[member].circle].push_back(member);
        for (const auto& circle : circles | std::views::values) {
            for (std::size_t step = 0; step < steps; ++step)
                claimIn(claims, circle, step, steps);
        }
    }

    void fix(Replay& replay) const override
    {
        for (const Excess& excess : m_excesses) {
            for (const WorkIndex index : excess.kernels)
                replay.work(index).duration = shareOf(replay.work(index).duration, excess.usualShare);
        }
    }

    void describe(Words& words) const override;

private:
    /// One rank's step that took longer than a typical rank's.
    struct Excess {
        std::span<const WorkIndex> kernels;
        std::span<const WorkIndex> typical;
        double usualShare = 1;
    };

    void claimIn(Claims& claims, std::span<const std::uint32_t> circle, std::size_t step, std::size_t steps)
    {
        std::vector<std::pair<Duration, std::uint32_t>> times;
        for (const std::uint32_t member : circle)
            times.emplace_back(timeOf(partOf(m_kernels[member], step, steps)), member);
        std::ranges::sort(times);
        const auto [usual, typical] = times[(times.size() - 1) / 2];
        for (const auto& [time, member] : times) {
            if (time <= shareOf(usual, tolerance::slowRank) ||
                m_graph.ranks->members[member].lastArrivals == 0)
                continue;
            const Excess& excess =
                m_excesses.emplace_back(partOf(m_kernels[member], step, steps),
                                        partOf(m_kernels[typical], step, steps), ratio(usual, time));
            const WorkIndex longest = std::ranges::max(
                excess.kernels, {}, [this](WorkIndex index) { return m_graph.program.work[index].duration; });
            claims.count(m_cause, {{NodeKind::Work, longest}, time - usual});
        }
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

    /// Equal numbers of launches, since ranks do not begin their steps at one moment.
    static std::span<const WorkIndex> partOf(std::span<const WorkIndex> kernels, std::size_t step,
                                             std::size_t steps)
    {
        const std::size_t first = kernels.size() * step / steps;
        return kernels.subspan(first, kernels.size() * (step + 1) / steps - first);
    }

    Duration timeOf(std::span<const WorkIndex> kernels) const
    {
        Duration time{};
        for (const WorkIndex index : kernels)
            time += m_graph.program.work[index].duration;
        return time;
    }

    void addUp(std::span<const WorkIndex> kernels, std::map<StringId, KernelSum>& sums) const
    {
        for (const WorkIndex index : kernels) {
            KernelSum& sum = sums[m_graph.detailOf(index).name];
            sum = {std::min(sum.time + m_graph.program.work[index].duration, Duration::max() / 4),
                   sum.launches + 1,
                   sum.blocks + static_cast<double>(m_graph.detailOf(index).shape.grid.count()), index};
        }
    }

    std::map<std::uint32_t, std::vector<WorkIndex>> m_kernels; ///< By member, in order of issue.
    std::vector<Excess> m_excesses;
};

void SlowRank::describe(Words& words) const
{
    Finding& finding = words.finding;
    std::map<StringId, KernelSum> slow;
    std::map<StringId, KernelSum> typical;
    for (const Excess& excess : m_excesses) {
        const Rank rank =
            m_graph.ranks->rankOf(m_graph.members[m_graph.program.gpuOf(excess.kernels.front())]);
        if (finding.ranks.empty() || std::ranges::count(finding.ranks, rank) > 0) {
            addUp(excess.kernels, slow);
            addUp(excess.typical, typical);
        }
    }
    const auto& [name, own] = *std::ranges::max_element(
        slow, {}, [&typical](const auto& entry) { return entry.second.time - typical[entry.first].time; });
    const KernelSum& usual = typical[name];
    const bool hasMoreWork =
        static_cast<double>(own.launches) > static_cast<double>(usual.launches) * tolerance::slowRank ||
        own.blocks > usual.blocks * tolerance::slowRank;
    const std::string who = finding.ranks.empty() ? "" : ranksText(finding.ranks);
    finding.title = who.empty()   ? "The ranks' kernels take unequal times"
                    : hasMoreWork ? fmt::format("The GPU has more work on {}", who)
                                  : fmt::format("The same kernels are slower on {}", who);
    // No line makes a GPU slow.
    finding.site.clear();
    finding.stack.clear();
    finding.summary = fmt::format(
        "A rank's kernels took longer than the median rank's {}. The most is in {}: {} in {}, against {} in "
        "{}. The prediction is for every rank as quick as the median.",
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

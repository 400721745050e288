#pragma once

#include "base/files.h"
#include "engine/explain/stalls.h"
#include "explain/report.h"
#include "formats/trace_file.h"
#include "support/files.h"
#include "support/generated_job.h"

namespace streamscope::test {

inline JobPlan::ByRankAndStep onRank(int chosen, double value, double otherwise = 0)
{
    return [=](int rank, int) { return rank == chosen ? value : otherwise; };
}

class Ranks : public testing::Test {
protected:
    void open(const std::vector<std::filesystem::path>& paths)
    {
        trace = openTraces(paths);
        found = explain(trace, findSteps(*trace));
    }

    /// Returns what the job gains where no rank is late or slow.
    double run(JobPlan plan)
    {
        std::filesystem::remove_all(job);
        const Duration step = writeJob(plan, job);
        open({job});
        plan.delay = plan.syncs = plan.saving = onRank(0, 0);
        plan.slowness = onRank(0, 1, 1);
        return 1 - ratio(writeJob(plan, folder / "cured"), step);
    }

    void expectFirst(Cause cause, const std::vector<Rank>& ranks, double gain, double within = 0.03)
    {
        ASSERT_THAT(found.findings, testing::Not(testing::IsEmpty())) << said();
        const Finding& first = found.findings.front();
        EXPECT_EQ(first.cause, cause) << said();
        EXPECT_EQ(first.ranks, ranks) << said();
        EXPECT_NEAR(ratio(first.lost, found.wall), gain, within) << said();
        EXPECT_THAT(found.warnings, testing::IsEmpty());
    }

    const RankTimes& times() const { return *found.overview.ranks; }
    Rank straggler() const
    {
        return times().straggler() == noIndex ? Rank::None : times().rankOf(times().straggler());
    }
    std::vector<Rank> lateRanks() const
    {
        std::vector<Rank> ranks;
        for (const std::uint32_t member : times().late)
            ranks.push_back(times().rankOf(member));
        std::ranges::sort(ranks);
        return ranks;
    }
    /// Without its line breaks.
    std::string prose() const
    {
        std::string text = said();
        std::ranges::replace(text, '\n', ' ');
        return text;
    }
    std::string said() const { return explanationText(*trace, found, Detail::Brief); }

    /// Replaces the `occurrence`th of a text in a rank's file.
    void edit(int rank, std::string_view text, int occurrence, std::string_view replacement) const
    {
        const std::filesystem::path path = job / fmt::format("rank{}.json", rank);
        std::string json = readFile(path, mebibyte);
        std::size_t at = 0;
        while (occurrence-- > 0)
            at = json.find(text, at + 1);
        writeFile(path, json.replace(at, text.size(), replacement));
    }

    ScratchFolder folder;
    std::filesystem::path job = folder / "job";
    TracePtr trace;
    Explanation found;
};

} // namespace streamscope::test

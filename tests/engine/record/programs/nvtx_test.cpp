#include "ranks/transfers.h"
#include "recording_fixture.h"
#include "trace/slicing.h"

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

using Nvtx = RecordingFixture;

/// Which launches, counted from 1, lie in the one range of this name.
std::vector<int> launchesIn(const Trace& trace, std::string_view name)
{
    const std::vector<SpanId> ranges = spansOf(trace, SpanKind::Range, name);
    EXPECT_THAT(ranges, SizeIs(1)) << name;
    std::vector<int> inside;
    int number = 0;
    for (const SpanId launch : spansOf(trace, SpanKind::Call)) {
        ++number;
        if (trace.time(ranges.at(0)).contains(trace.start(launch)))
            inside.push_back(number);
    }
    return inside;
}

TEST_F(Nvtx, EachDomainHasItsOwnStack)
{
    const TracePtr trace = record(fake({"domains"}));
    EXPECT_THAT(launchesIn(*trace, "step"), ElementsAre(1, 2));
    EXPECT_THAT(launchesIn(*trace, "library"), ElementsAre(2, 3));
}

TEST_F(Nvtx, PayloadRangesNestWithPlainOnes)
{
    const TracePtr trace = record(fake({"payloads"}));
    if (output.empty())
        GTEST_SKIP() << "this toolkit's NVTX has no payload extension";
    EXPECT_THAT(launchesIn(*trace, "step"), ElementsAre(1, 2));
    EXPECT_THAT(launchesIn(*trace, "payload"), ElementsAre(1));
    EXPECT_THAT(launchesIn(*trace, "plain"), IsEmpty());
}

TEST_F(Nvtx, NcclsPayloadsGiveTheRankAndWhatEachKernelMoves)
{
    const TracePtr trace = record(fake({"nccl"}));
    if (output.empty())
        GTEST_SKIP() << "this toolkit's NVTX has no payload extension";
    EXPECT_THAT(launchesIn(*trace, "ncclCommInitRankConfig"), IsEmpty());
    EXPECT_EQ(trace->info().processes.at(0).name, "rank 2: fake-program");
    EXPECT_EQ(trace->info().processes.at(0).rankCount, 4U);
    const Participant own = participantsOf(*trace).at(0);
    ASSERT_THAT(own.transfers, SizeIs(2));
    EXPECT_EQ(own.kindOf(0).text(), "all-reduce of 4 KiB");
    EXPECT_EQ(own.kindOf(0).group, "0xabc");
    EXPECT_EQ(own.kindOf(0).groupSize, 4U);
    EXPECT_THAT(own.kindOf(1).routes, ElementsAre(Route{2, 3}, Route{1, 2}));
}

TEST_F(Nvtx, TheNearestLauncherNamesTheRankUnlessNcclKnowsMoreRanks)
{
    const auto placeWith = [this](std::vector<std::string> words, const std::string& program = "ranges") {
        words.insert(words.begin(), "env");
        words.insert(words.end(), {programDirectory() / "fake-program", program});
        const ProcessInfo process = record(requestFor(words))->info().processes.at(0);
        return std::tuple{process.rank, process.rankCount, process.job};
    };
    std::vector<std::string> slurm{"SLURM_JOB_ID=7", "SLURM_PROCID=0"};
    EXPECT_EQ(placeWith(slurm), std::tuple(Rank::None, 0U, "")) << "a batch script is no rank";
    slurm.insert(slurm.end(), {"SLURM_STEP_ID=1", "SLURM_STEP_NUM_TASKS=2"});
    EXPECT_EQ(placeWith(slurm), std::tuple(Rank{0}, 2U, "Slurm 7.1"));
    if (const auto place = placeWith(slurm, "nccl"); !output.empty()) {
        EXPECT_EQ(place, std::tuple(Rank{2}, 4U, "Slurm 7.1"));
    }
    EXPECT_EQ(placeWith(slurm, "nccl-on-two-gpus"), std::tuple(Rank{0}, 2U, "Slurm 7.1"));
    slurm.insert(slurm.end(), {"RANK=5", "WORLD_SIZE=16", "TORCHELASTIC_RUN_ID=none"});
    EXPECT_EQ(placeWith(slurm, "nccl"), std::tuple(Rank{5}, 16U, ""));
}

TEST_F(Nvtx, KeepsMarksAndRangesThatNeverEnd)
{
    const TracePtr trace = record(fake({"unended"}));
    EXPECT_THAT(launchesIn(*trace, "started"), ElementsAre(1));
    for (const char* name : {"of a thread", "pushed", "mark"})
        EXPECT_THAT(launchesIn(*trace, name), IsEmpty());
    for (const SpanId range : spansOf(*trace, SpanKind::Range)) {
        EXPECT_EQ(trace->certainty(range), Certainty::Exact);
        EXPECT_EQ(trace->time(range).length() == Duration{}, trace->name(range) == "mark");
    }
    EXPECT_THROW(launchedInRange(*trace, "mark"), InputError);
}

TEST_F(Nvtx, PyTorchsOperatorsLoseTheirSerialNumbers)
{
    const TracePtr trace = record(fake({"operators"}));
    EXPECT_THAT(spansOf(*trace, SpanKind::Range, "aten::mm, sizes = [[8, 4]]"), SizeIs(1000));
    EXPECT_THAT(caveatsOf(*trace), IsEmpty());
}

TEST_F(Nvtx, NamesBeyondTheTableKeepTheirWordsAndSaySo)
{
    const TracePtr trace = record(fake({"counters"}));
    EXPECT_THAT(spansOf(*trace, SpanKind::Range), SizeIs(140'000));
    EXPECT_THAT(spansOf(*trace, SpanKind::Range, "request 100000"), SizeIs(1));
    EXPECT_THAT(spansOf(*trace, SpanKind::Range, "request #"), SizeIs(testing::Gt(8000U)));
    EXPECT_THAT(trace->warnings(), remark("in place of their numbers"));
}

} // namespace
} // namespace streamscope::test

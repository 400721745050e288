#include "trace/labels.h"

#include "import_support.h"

namespace streamscope {
namespace {

using namespace test;
using testing::HasSubstr;
using testing::Not;

constexpr int rankCount = 3;
constexpr int launches = 4;

struct Line {
    int time;
    bool isGpu;
    std::string text;
};
using Lines = std::vector<Line>;

/// What a script makes of a rank's pid.
using Relabel = std::function<std::string(int rank, int pid)>;

struct Job {
    Relabel relabel = [](int, int pid) { return std::to_string(pid); };
    int pidStep = 1;
    int deviceStep = 0;
    int correlationStep = 0;
};

/// Every span is named after its rank, and so is each rank's stream wait by its event. Later ranks begin
/// between an earlier one's launch and its kernel, so the nearest call is the wrong one.
Lines linesOf(const Job& job, int rank)
{
    Lines lines;
    const int device = rank * job.deviceStep;
    const auto add = [&](bool isGpu, std::string_view members, int time, int length,
                         std::string_view arguments) {
        lines.push_back({time, isGpu,
                         fmt::format(R"({{{}, "pid": {}, "tid": 7, "ts": {}, "dur": {}, "args": {{{}}}}})",
                                     members, job.relabel(rank, isGpu ? device : 100 + rank * job.pidStep),
                                     time, length, arguments)});
    };
    const auto both = [&](std::string_view call, std::string_view work, int index, int start) {
        const std::string id = fmt::format(R"("correlation": {})", 1 + index + rank * job.correlationStep);
        add(false, fmt::format(R"("ph": "X", "cat": "cuda_runtime", "name": "{}")", call),
            1000 + 50 * index + 8 * rank, 4, id);
        add(true, work, start, 1000,
            fmt::format(R"("device": {}, "stream": 7, "event_id": {}, {})", device, rank, id));
    };
    add(false, fmt::format(R"("ph": "X", "cat": "cpu_op", "name": "{}")", rank), 900 - rank, 1, "");
    add(false, R"("ph": "i", "name": "[memory]")", 950, 0,
        fmt::format(R"("Device Type": 1, "Device Id": {}, "Total Allocated": {})", device, 100 * (rank + 1)));
    for (int index = 0; index < launches; ++index)
        both("cudaLaunchKernel", fmt::format(R"("ph": "X", "cat": "kernel", "name": "{}")", rank), index,
             1005 + 8 * rank + 1000 * index);
    both("cudaStreamWaitEvent", R"("ph": "X", "cat": "cuda_sync")", launches, 1300);
    return lines;
}

using Reorder = void (*)(Lines&);
void keep(Lines&) {}
void hostFirst(Lines& lines)
{
    std::ranges::stable_sort(lines, {}, &Line::isGpu);
}
void gpuFirst(Lines& lines)
{
    std::ranges::stable_sort(lines, std::greater{}, &Line::isGpu);
}
void byTime(Lines& lines)
{
    std::ranges::stable_sort(lines, {}, &Line::time);
}

std::string fileOf(const Lines& lines, int rank = 0)
{
    std::vector<std::string> events;
    std::ranges::transform(lines, std::back_inserter(events), &Line::text);
    return document(events,
                    fmt::format(R"("distributedInfo": {{"rank": {}}}, "deviceProperties": [{{"id": 0, )"
                                R"("numSms": 9}}, {{"id": 1, "numSms": 9}}, {{"id": 2, "numSms": 9}}],)",
                                rank));
}

TracePtr merged(const Job& job, Reorder each, Reorder all)
{
    Lines lines;
    for (int rank = 0; rank < rankCount; ++rank) {
        Lines own = linesOf(job, rank);
        each(own);
        lines.insert(lines.end(), own.begin(), own.end());
    }
    all(lines);
    return readJson(fileOf(lines));
}

void expectApart(const TracePtr& trace)
{
    std::map<ProcessId, std::string_view> ranks;
    std::map<ProcessId, LaneId> streams;
    for (const SpanId id : trace->spanIds()) {
        if (trace->kind(id) == SpanKind::Range)
            ranks[trace->lane(id).process] = trace->name(id);
        if (trace->kind(id) == SpanKind::Kernel)
            streams[trace->lane(id).process] = trace->laneId(id);
    }
    for (const SpanId id : trace->spanIds()) {
        const ProcessId process = trace->lane(id).process;
        if (trace->kind(id) == SpanKind::Kernel) {
            EXPECT_EQ(trace->name(id), ranks[process]);
            EXPECT_NE(trace->callOf(id), SpanId::None);
        } else if (trace->role(id) == CallRole::StreamWaitEvent) {
            EXPECT_EQ(trace->detail(id).stream, streams[process]);
            EXPECT_EQ(std::to_string(indexOf(trace->detail(id).event) - 1), ranks[process]);
        }
    }
    const auto memory = memoryInUse(*trace);
    for (const auto& [process, stream] : streams) {
        const DeviceId gpu = trace->catalog().lane(stream).device;
        ASSERT_TRUE(memory.contains(gpu));
        EXPECT_EQ(std::to_string(memory.at(gpu).back().value / 100 - 1), ranks[process]);
        EXPECT_NE(trace->info().device(gpu), nullptr);
    }
    const Statistics figures = statisticsOf(*trace);
    EXPECT_EQ(std::tuple(figures.kernels, figures.streams.size(), figures.maxConcurrency),
              std::tuple(rankCount * launches, rankCount, 1));
}

TEST(MergedRanks, KeepTheirOwnLaunchesStreamsWaitsAndMemory)
{
    const std::map<std::string_view, Job> jobs{
        {"a label before", {[](int rank, int pid) { return fmt::format("\"[TP0{}] {}\"", rank, pid); }, 0}},
        {"a label after", {[](int rank, int pid) { return fmt::format("\"{}_rank{}\"", pid, rank); }}},
        {"the rank alone", {[](int rank, int) { return std::to_string(rank + 1); }}},
        {"the rank from 0", {[](int rank, int) { return std::to_string(rank); }}},
        {"an offset", {[](int rank, int pid) { return std::to_string(pid + rank * 1000); }, 0}},
        {"a device each", {.deviceStep = 1}},
        {"correlations apart", {.correlationStep = 100}},
    };
    for (const auto& [name, job] : jobs) {
        int order = 0;
        for (const auto& [each, all] : std::vector<std::pair<Reorder, Reorder>>{
                 {keep, keep}, {hostFirst, keep}, {gpuFirst, keep}, {keep, hostFirst}, {keep, byTime}}) {
            SCOPED_TRACE(fmt::format("{}, order {}", name, order++));
            expectApart(merged(job, each, all));
        }
    }
}

TEST(MergedRanks, WithTheirIdsUnchangedTheOrderOfTheFileTellsThemApart)
{
    for (const Reorder each : {keep, hostFirst, gpuFirst, byTime}) {
        const TracePtr trace = merged({}, each, keep);
        expectApart(trace);
        EXPECT_THAT(processLabel(trace->info(), ProcessId{102}), Not(HasSubstr("rank 0")));
    }
}

TEST(MergedRanks, JoinedFilesKeepTheirRanksEvenUnderOnePid)
{
    std::string text;
    for (int rank = 0; rank < rankCount; ++rank)
        text += fileOf(linesOf({.pidStep = 0}, rank), rank);
    const TracePtr trace = readJson(text);
    expectApart(trace);
    EXPECT_THAT(processLabel(trace->info(), trace->lane(named(trace, "2")).process), HasSubstr("rank 2"));
    EXPECT_THAT(caveatsOf(*trace), testing::ElementsAre(HasSubstr("3 traces joined")));
}

TEST(MergedRanks, StayApartWithoutTheirCalls)
{
    const Job job{[](int rank, int pid) { return std::to_string(pid + rank * 1000); }};
    const Statistics figures = statisticsOf(*merged(
        job, keep, [](Lines& lines) { std::erase_if(lines, [](const Line& line) { return !line.isGpu; }); }));
    EXPECT_EQ(std::tuple(figures.streams.size(), figures.maxConcurrency), std::tuple(rankCount, 1));
}

TEST(MergedRanks, AreRefusedWhereNothingTellsThemApart)
{
    EXPECT_THAT([] { merged({}, keep, byTime); }, refusedWith("cannot be told apart", "name the files"));
    EXPECT_THAT([] { merged({.pidStep = 0}, keep, keep); }, refusedWith("cannot be told apart"));
}

} // namespace
} // namespace streamscope

#include "formats/statistics_report.h"
#include "formats/table_report.h"
#include "trace/operators.h"

#include "support/import_samples.h"
#include "support/random_trace.h"
#include "support/trace_sketch.h"

#include <set>

namespace streamscope {
namespace {

using namespace test;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

/// Times are microseconds. Work runs long after its launch, so only the call can place it.
class Program {
public:
    /// Thread 0 is the main one.
    void switchTo(int thread, std::uint32_t process = 100)
    {
        m_process = ProcessId{process};
        m_thread = m_sketch.builder.catalog().thread(m_process, process + thread);
    }
    Program() { switchTo(0); }

    SpanId range(std::string_view name, int start, int end, bool isMarked = false)
    {
        return m_sketch.add(m_thread, micros(start, end), name,
                            {.kind = SpanKind::Range, .isMarkedOperator = isMarked});
    }

    SpanId launch(int at, int length, std::string_view name = "work", std::string_view arguments = {})
    {
        CatalogBuilder& catalog = m_sketch.builder.catalog();
        const Correlation correlation{++m_correlations[m_process]};
        m_sketch.add(m_thread, micros(at, at + 1), "cudaLaunchKernel", {.kind = SpanKind::Call}, correlation);
        return m_sketch.add(catalog.stream(m_process, DeviceId::First, 7),
                            micros(at + lag, at + lag + length), name,
                            {.arguments = catalog.intern(arguments)}, correlation);
    }

    TracePtr trace() const { return m_sketch.trace(); }

    /// "name count host GPU own", in order.
    std::vector<std::string> rows(Grouping grouping, const TablePart& part = {}) const
    {
        std::vector<std::string> lines;
        for (const TableRow& row : tableOf(*trace(), grouping, part).rows)
            lines.push_back(fmt::format("{} {} {} {} {}", row.name, row.count, row.host.count() / 1000,
                                        row.gpu.count() / 1000, row.ownGpu.count() / 1000));
        return lines;
    }

    int lag = 1'000'000;

private:
    TraceSketch m_sketch;
    ProcessId m_process{};
    LaneId m_thread{};
    std::map<ProcessId, std::uint32_t> m_correlations;
};

TEST(Launchers, TheOutermostLibraryOperatorOrElseTheInnermostOther)
{
    Program program;
    program.range("forward", 0, 100);
    program.range("autograd::engine::evaluate_function: MmBackward0", 0, 90, true);
    program.range("aten::linear", 10, 30);
    program.range("aten::addmm", 12, 28);
    program.range("triton_poi_fused_add_0", 40, 50, true);
    program.range("vllm::attention", 60, 80, true);
    program.range("aten::mm", 62, 70);
    const std::array work{program.launch(15, 1), program.launch(45, 1), program.launch(65, 1),
                          program.launch(95, 1)};
    program.switchTo(1);
    const SpanId beside = program.launch(15, 1);
    const TracePtr trace = program.trace();
    std::vector<std::string_view> names;
    std::ranges::transform(work, std::back_inserter(names),
                           [&](SpanId id) { return operatorName(*trace, id, launcherOf(*trace, id)); });
    EXPECT_THAT(names, ElementsAre("aten::linear", "triton_poi_fused_add_0", "vllm::attention", ""));
    EXPECT_EQ(launcherOf(*trace, beside), SpanId::None);
}

TEST(Tables, AKernelNamesTheOperatorThatLaunchedMostOfItsTime)
{
    Program program;
    program.range("aten::add", 0, 10);
    program.range("aten::mul", 10, 20);
    program.launch(1, 10);
    program.launch(2, 10);
    program.launch(11, 30);
    program.launch(21, 40);
    program.launch(22, 5, "fused", "hlo_op\tfusion.2\n");
    const SpanTable table = tableOf(*program.trace(), Grouping::Kernel);
    ASSERT_EQ(table.rows.size(), 2);
    EXPECT_EQ(table.rows[0].launcher, "aten::mul");
    EXPECT_EQ(table.rows[0].gpuOfLauncher, std::chrono::microseconds{30});
    EXPECT_EQ(table.rows[1].launcher, "fusion.2");
    EXPECT_THAT(program.rows(Grouping::Operator),
                ElementsAre("aten::mul 1 10 30 30", "aten::add 1 10 20 20", "fusion.2 1 0 5 5"));
}

TEST(Tables, KernelsDifferByTheirTemplateArguments)
{
    Program program;
    program.launch(0, 4,
                   "void at::native::each<4, at::(anonymous namespace)::Add<c10::Half> >(int, at::Tensor)");
    program.launch(1, 3, "void at::native::each<4, at::Mul<float> >(int)");
    program.launch(4, 1, "std::enable_if<((8)>(0)), void>::type ns::norm<((1)>(2)), 8>(int)");
    program.launch(2, 1, "void cub::DeviceRadixSortHistogramKernel<int>(int*)");
    program.launch(3, 1, "void cub::DeviceRadixSortOnesweepKernel<int>(int*)");
    EXPECT_THAT(program.rows(Grouping::Kernel),
                ElementsAre("each<4, Add<Half> > 1 0 4 4", "each<4, Mul<float> > 1 0 3 3",
                            "cub::sort 2 0 2 2", "norm<((1)>(2)), 8> 1 0 1 1"));
}

TEST(Tables, AnOperatorRecordedWithItsSizesIsOneRow)
{
    Program program;
    program.range("MmBackward0, sizes = [[2]]", 0, 20);
    program.range("aten::mm, sizes = [[2]]", 0, 10);
    program.range("aten::mm, sizes = [[3]]", 10, 20);
    program.launch(5, 1);
    program.launch(15, 2);
    EXPECT_THAT(program.rows(Grouping::Operator), ElementsAre("MmBackward0 1 20 3 0", "aten::mm 2 20 3 3"));
    EXPECT_EQ(tableOf(*program.trace(), Grouping::Kernel).rows.at(0).launcher, "aten::mm");
}

TEST(Tables, RecursionAndOverlapCountEachMomentOnce)
{
    Program program;
    program.range("solve", 0, 100);
    program.range("part", 10, 60);
    program.range("solve", 20, 40);
    program.range("solve", 90, 120);
    program.range("train.py(3): main", 0, 200);
    for (const int at : {5, 15, 25, 95, 110, 150})
        program.launch(at, 10);
    EXPECT_THAT(program.rows(Grouping::Range), ElementsAre("solve 3 120 50 40", "part 1 50 20 10"));
    EXPECT_EQ(tableOf(*program.trace(), Grouping::Range).gpuOutside, std::chrono::microseconds{10});
}

TEST(Tables, BackwardHoldsWhatAutogradsThreadLaunchesButNotALoadersOrAnotherProcesses)
{
    Program program;
    program.range("forward", 0, 50);
    program.range("aten::mm", 0, 50);
    program.launch(10, 1);
    program.range("backward", 50, 100);
    program.switchTo(1);
    program.launch(60, 2);
    program.range("nccl:all_reduce", 70, 80);
    program.launch(75, 4);
    program.switchTo(2);
    program.range("load", 5, 300);
    program.launch(20, 8);
    program.switchTo(0);
    program.range("save", 100, 300);
    program.switchTo(0, 200);
    program.launch(65, 16);
    EXPECT_THAT(program.rows(Grouping::Range),
                ElementsAre("load 1 295 8 8", "backward 1 50 6 2", "nccl:all_reduce 1 10 4 4",
                            "forward 1 50 1 1", "save 1 200 0 0"));
    EXPECT_THAT(program.rows(Grouping::Operator), ElementsAre("aten::mm 1 50 1 1"));
}

TEST(Tables, AThreadThatTrainsLeadsWhereTheMainOneOnlySetThingsUp)
{
    Program program;
    program.launch(0, 1);
    program.switchTo(1);
    program.range("backward", 50, 100);
    program.switchTo(2);
    program.launch(60, 2);
    EXPECT_THAT(program.rows(Grouping::Range), ElementsAre("backward 1 50 2 2"));
}

TEST(Tables, ARangeAroundThePartCountsWithTheTimeThatItShares)
{
    Program program;
    program.range("epoch", 0, 1000);
    program.range("warm-up", 0, 100);
    program.launch(10, 50);
    const SpanId first = program.range("step 1", 200, 300);
    const SpanId second = program.range("step 2", 300, 400);
    const SpanId layer = program.range("layer 1", 300, 310);
    const SpanId work = program.launch(250, 7);
    const std::array part{first, second, layer, work};
    EXPECT_THAT(program.rows(Grouping::Range, {part, "step #"}),
                UnorderedElementsAre("epoch 1 200 7 0", "step # 2 200 7 7", "layer 1 1 10 0 0"));
}

Program randomProgram(unsigned seed)
{
    constexpr auto names = nameList("a", "b", "c", "aten::a", "aten::b", "Node", "x.py(1): f");
    std::mt19937 random{seed};
    const auto below = [&random](std::size_t limit) { return static_cast<int>(random() % limit); };
    Program program;
    for (int count = 0; count < 120; ++count) {
        program.switchTo(below(3), 100 + 100 * below(2));
        const int start = below(300);
        const std::string_view name = names.at(below(names.size()));
        if (below(2) == 0)
            program.launch(start, below(50), name);
        else
            program.range(name, start, start + below(80), name == "Node");
    }
    return program;
}

TEST(Tables, TheRowsAddUpAndAgreeWithAskingEachSpan)
{
    for (unsigned seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        const TracePtr trace = seed % 4 == 0 ? randomTrace(seed, 200) : randomProgram(seed).trace();
        const Launchers launchers{*trace};
        for (const SpanId id : trace->spanIds())
            ASSERT_EQ(launchers.of(id), launcherOf(*trace, id));

        for (const Grouping grouping : {Grouping::Kernel, Grouping::Operator, Grouping::Range}) {
            const SpanTable table = tableOf(*trace, grouping);
            const auto rowOf = [&](SpanId id) { return table.rowOfDetail[indexOf(trace->detailId(id))]; };
            // What was launched in each row on the same thread, and in the same process.
            std::vector<Duration> least(table.rows.size());
            std::vector<Duration> most(table.rows.size());
            Duration all{};
            Duration inAny{};
            for (const SpanId work : trace->spanIds()) {
                if (!isGpuWork(trace->kind(work)))
                    continue;
                std::set<std::uint32_t> ofThread;
                std::set<std::uint32_t> ofProcess;
                const SpanId call = trace->callOf(work);
                for (const SpanId id : trace->spanIds()) {
                    const bool holds = trace->kind(id) == SpanKind::Range && call != SpanId::None &&
                                       trace->time(id).contains(middleOf(*trace, call)) &&
                                       trace->lane(id).process == trace->lane(call).process;
                    if (rowOf(id) == noIndex || (id != work && !holds))
                        continue;
                    ofProcess.insert(rowOf(id));
                    if (id == work || trace->laneId(id) == trace->laneId(call))
                        ofThread.insert(rowOf(id));
                }
                const Duration length = trace->time(work).length();
                all += length;
                inAny += ofThread.empty() ? Duration{} : length;
                std::ranges::for_each(ofThread, [&](std::uint32_t row) { least[row] += length; });
                std::ranges::for_each(ofProcess, [&](std::uint32_t row) { most[row] += length; });
            }
            Duration own{};
            for (std::size_t row = 0; row < table.rows.size(); ++row) {
                own += table.rows[row].ownGpu;
                EXPECT_LE(table.rows[row].ownGpu, table.rows[row].gpu);
                EXPECT_GE(table.rows[row].gpu, least[row]);
                EXPECT_LE(table.rows[row].gpu, (grouping == Grouping::Range ? most : least)[row]);
            }
            EXPECT_EQ(table.gpu, all);
            EXPECT_EQ(own + table.gpuOutside, all);
            EXPECT_GE(own, inAny);
            EXPECT_LE(own, grouping == Grouping::Range ? all : inAny);
        }
    }
}

TEST(Tables, ARangeOfOneNameOnTwoThreadsCountsWorkOnce)
{
    Program program;
    program.range("solve", 0, 100);
    program.switchTo(1);
    program.range("solve", 80, 120);
    program.launch(90, 1);
    program.launch(110, 2);
    EXPECT_THAT(program.rows(Grouping::Range), ElementsAre("solve 2 140 3 3"));
}

TEST(Tables, DeepNestingOfDistinctNamesIsTakenAndCanBeStopped)
{
    constexpr int depth = 3000;
    Program program;
    for (int level = 0; level < depth; ++level) {
        program.range(fmt::format("aten::op{}", level), level, 2 * depth - level);
        program.launch(level, 1);
    }
    const TracePtr trace = program.trace();
    const SpanTable table = tableOf(*trace, Grouping::Operator);
    ASSERT_EQ(table.rows.size(), depth);
    EXPECT_EQ(table.rows.front().gpu, std::chrono::microseconds{depth});
    EXPECT_EQ(table.rows.back().gpu, std::chrono::microseconds{1});
    std::stop_source source;
    source.request_stop();
    EXPECT_THROW(tableOf(*trace, Grouping::Operator, {}, source.get_token()), Cancelled);
}

/// Two ranks, each with start-up and then four steps.
TracePtr training()
{
    Program program;
    program.lag = 5;
    for (const std::uint32_t process : {100, 200}) {
        program.switchTo(0, process);
        program.launch(0, 700, "initialize");
        for (int step = 1; step <= 4; ++step) {
            program.range(fmt::format("ProfilerStep#{}", step), step * 1000, step * 1000 + 1000);
            program.range("aten::linear", step * 1000, step * 1000 + 50);
            program.range("aten::matmul", step * 1000 + 1, step * 1000 + 49);
            program.range("aten::mm", step * 1000 + 2, step * 1000 + 48);
            program.launch(step * 1000 + 10, 300, "gemm\x1b[2J");
            program.launch(step * 1000 + 500, 100, "other");
        }
    }
    return program.trace();
}

TEST(TableReport, GivesEachStepOrTheWhole)
{
    const TracePtr trace = training();
    const StepsPtr steps = findSteps(*trace);
    ASSERT_NE(steps, nullptr);
    EXPECT_THAT(tableText(*trace, steps, Grouping::Kernel),
                AllOf(HasSubstr("for each step (the mean of 4): 800 µs of GPU work, summed over 2 processes"),
                      ContainsRegex(" 2 +600 µs +75.0% +300 µs +aten::linear +gemm "),
                      Not(HasSubstr("initialize")), Not(HasSubstr("\x1b"))));
    EXPECT_THAT(tableText(*trace, nullptr, Grouping::Kernel),
                AllOf(HasSubstr("in all: 4.60 ms"), HasSubstr("initialize")));
    EXPECT_THAT(tableText(*trace, steps, Grouping::Range),
                ContainsRegex(" 2 +2.00 ms +800 µs +100.0% +800 µs +ProfilerStep#\n"));
    EXPECT_THAT(tableText(*trace, steps, Grouping::Operator),
                AllOf(HasSubstr("aten::linear"), Not(HasSubstr("aten::matmul")), HasSubstr("aten::mm"),
                      HasSubstr("and 1 more"), HasSubstr("200 µs (25.0%) belongs to no operator")));

    const std::string json = statisticsJson(*trace, steps, Grouping::Operator);
    EXPECT_TRUE(isStrictJson(json)) << json;
    EXPECT_THAT(json, AllOf(HasSubstr("\"kernels\": "), HasSubstr("aten::matmul"), HasSubstr("\"steps\": 4,"),
                            HasSubstr("\"gpu_ns\": 2400000,"), HasSubstr("\"gpu_per_step_ns\": 600000,")));
    EXPECT_THAT(statisticsJson(*trace, nullptr, Grouping::Kernel),
                AllOf(HasSubstr("\"steps\": null"), HasSubstr("\"gpu_per_step_ns\": null")));
}

TEST(TableReport, SaysHowManyMoreAndHowToRecordWhatIsMissing)
{
    Program program;
    for (int number = 0; number < 23; ++number)
        program.launch(number, 1, fmt::format("kernel{}", number));
    EXPECT_THAT(tableText(*program.trace(), nullptr, Grouping::Kernel), HasSubstr("and 3 more"));
    EXPECT_THAT(tableText(*program.trace(), nullptr, Grouping::Operator), HasSubstr("emit_nvtx"));
    EXPECT_THAT(tableText(*program.trace(), nullptr, Grouping::Range), HasSubstr("nvtxRangePush"));
}

} // namespace
} // namespace streamscope

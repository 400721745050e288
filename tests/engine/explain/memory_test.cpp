#include "compare/comparison.h"
#include "explain/analysis.h"
#include "formats/statistics_report.h"
#include "formats/trace_file.h"
#include "support/files.h"
#include "support/host_script.h"
#include "trace/memory_use.h"
#include "trace/slicing.h"
#include "trace/swap_periods.h"

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class MemoryScript : public HostScript {
public:
    void take(std::string_view call, int size, std::string_view site = {})
    {
        const StringId where = builder.catalog().intern(site);
        const SpanDetail detail{.bytes = mebibyte * std::abs(size), .site = where};
        if (call == "cudaFree")
            waitForAll(call, detail);
        else
            callFor(5, call, detail);
        builder.add(MemoryChange{timeAt((now - 1) * 1000), DeviceId::First, mebibyte * size, where});
    }
    void holds(MemoryHolder holder, int size)
    {
        builder.add(PoolState{timeAt(now++ * 1000), DeviceId::First, mebibyte * size, {}, holder});
    }
};

auto owns(const std::string& site, Bytes size)
{
    return testing::FieldsAre(site, size);
}

TEST(Memory, APoolsSpareRoomComesOnTopOfPlainBlocks)
{
    MemoryScript script;
    script.take("cudaMalloc", 100);
    script.holds(MemoryHolder::StreamOrderedPool, 32);
    script.take("cudaMallocAsync", 8);
    const MemoryPeak peak = memoryPeakOf(*script.finish()).value();
    EXPECT_EQ(peak.inUse, mebibyte * 108);
    EXPECT_EQ(peak.held, mebibyte * 132);
}

TEST(Memory, ACacheHoldsNoneOfWhatWasAllocatedBeforeIt)
{
    MemoryScript script;
    script.info.swaps = {{"cache", 1}};
    script.take("cudaMalloc", 100);
    const std::int64_t toggled = script.now;
    script.take("cudaMalloc", 8);
    script.holds(MemoryHolder::Cache, 8);
    script.take("cudaFree", -8);
    script.take("cudaMalloc", 4);
    script.holds(MemoryHolder::Cache, 12);
    addSwapPeriod(script.builder, HostScript::process, {micros(0, toggled), {}});
    addSwapPeriod(script.builder, HostScript::process,
                  {micros(toggled, script.now), SwapSet::fromText("cache")});
    const MemoryPeak peak = memoryPeakOf(*script.finish()).value();
    EXPECT_EQ(peak.inUse, mebibyte * 108);
    EXPECT_EQ(peak.held, mebibyte * 112);
}

TEST(Memory, ThePeakNamesItsSitesAlsoInAFileAndInAPart)
{
    MemoryScript script;
    script.take("cudaMalloc", 10, "load(), /p/a.cu:1");
    script.take("cudaMalloc", 50, "warm(), /p/a.cu:2");
    script.take("cudaFree", -50, "warm(), /p/a.cu:2");
    script.take("cudaMalloc", 1);
    const std::int64_t later = script.now;
    script.take("cudaMalloc", 60, "solve(), /p/a.cu:3");
    script.run(1, 100);
    const TracePtr trace = script.finish();
    const ScratchFolder folder;
    saveTrace(*trace, folder / "t.sscope");
    for (const TracePtr& same :
         {trace, openTrace(folder / "t.sscope"), launchedIn(*trace, micros(later, script.now))}) {
        EXPECT_THAT(memoryPeakOf(*same).value().owners,
                    ElementsAre(owns("solve(), /p/a.cu:3", mebibyte * 60),
                                owns("load(), /p/a.cu:1", mebibyte * 10), owns("", mebibyte)));
    }
    EXPECT_THAT(statisticsText(*trace), testing::ContainsRegex("solve\\(\\), a.cu:3 +60 MiB"));
}

TEST(Memory, APreviewShowsWhatFreeingInStreamOrderCosts)
{
    MemoryScript script;
    for (int stream = 1; stream <= 4; ++stream) {
        script.setFlavour(stream, StreamFlavour::NonBlocking);
        script.take("cudaMalloc", 16);
        script.run(stream, 5000);
        script.take("cudaFree", -16);
    }
    const TracePtr trace = script.finish();
    const TracePtr preview = Analysis{trace}.predictTrace({Cause::DeviceFree});
    EXPECT_EQ(memoryPeakOf(*trace).value().inUse, mebibyte * 16);
    EXPECT_EQ(memoryPeakOf(*preview).value().inUse, mebibyte * 64);
    EXPECT_THAT(comparisonText(compare(std::array{summarize(trace)}, std::array{summarize(preview)})),
                testing::ContainsRegex("Peak memory +16 MiB +64 MiB +\\+48 MiB"));
}

TracePtr pyTorchTrace(const std::string& events)
{
    const ScratchFolder folder;
    return openTrace(folder.write("t.json", R"({"traceEvents": [)" + events + R"(
{"ph": "X", "cat": "cpu_op", "name": "aten::linear", "pid": 1, "tid": 1, "ts": 10, "dur": 10},
{"ph": "X", "cat": "cpu_op", "name": "aten::empty", "pid": 1, "tid": 1, "ts": 11, "dur": 3},
{"ph": "X", "cat": "cpu_op", "name": "aten::add", "pid": 1, "tid": 1, "ts": 30, "dur": 10},
{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 15, "dur": 50, "args": {"device": 0, "stream": 7}}]})"));
}

TEST(Memory, PyTorchsReserveAndOperatorsAreImportedAndItsReserveIsExported)
{
    const auto event = [](int time, int address, int change, int total, int reserved) {
        return fmt::format(
            R"({{"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": {}, "args": {{"Device Type": 1,
"Device Id": 0, "Addr": {}, "Bytes": {}, "Total Allocated": {}, "Total Reserved": {}}}}},)",
            time, address, change, total, reserved);
    };
    const TracePtr trace = pyTorchTrace(event(12, 1, 300, 1300, 2000) + event(13, 2, 50, 1350, 2000) +
                                        event(31, 2, -50, 1300, 2000) + event(32, 3, 200, 1500, 4000));
    const MemoryPeak peak = memoryPeakOf(*trace).value();
    EXPECT_EQ(peak.held, Bytes{4000});
    EXPECT_THAT(peak.owners, ElementsAre(owns("", Bytes{1000}), owns("aten::linear", Bytes{300}),
                                         owns("aten::add", Bytes{200})));
    const ScratchFolder folder;
    saveTrace(*trace, folder / "again.json");
    const TracePtr again = openTrace(folder / "again.json");
    EXPECT_EQ(memoryPeakOf(*again).value().held, Bytes{4000});
    EXPECT_EQ(again->poolStates().front().holder, MemoryHolder::Framework);
}

TEST(Memory, NoDataIsNotNoMemory)
{
    EXPECT_THAT(statisticsJson(*pyTorchTrace("")), HasSubstr(R"("peak_memory_bytes": null)"));
    HostScript script;
    script.run(1, 100);
    EXPECT_THAT(statisticsJson(*script.finish()), HasSubstr(R"("peak_memory_bytes": 0)"));
}

} // namespace
} // namespace streamscope::test

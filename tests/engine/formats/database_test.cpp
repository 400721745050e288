#include "base/files.h"
#include "base/installation.h"
#include "formats/missing_evidence.h"
#include "trace/labels.h"

#include "import_support.h"
#include "support/files.h"
#include "support/trace_sketch.h"

#include <cstdlib>

namespace streamscope {
namespace {

namespace fs = std::filesystem;
using namespace test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class DatabaseImport : public testing::Test {
protected:
    /// Runs a script of tests/fixtures, and then `changes`. The name has what a URI would misread.
    fs::path make(std::string_view script, const std::string& changes = {}) const
    {
        return folder.write("trace 100%?#.csv", databaseBytes(script, changes));
    }

    /// With 3000 more kernels, which fill the later pages of the file.
    std::string largeExport() const
    {
        return readFile(make("nsight.sql", R"(
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
            INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, demangledName)
            SELECT 1000000 + i * 10, 1000005 + i * 10, 0, 7, 1 FROM n)"),
                        mebibyte);
    }

    ScratchFolder folder;
};

TEST_F(DatabaseImport, NsightCorrelationsHoldWithinEachProcess)
{
    const TracePtr trace = openTrace(make("nsight.sql"));
    EXPECT_THAT(caveatsOf(*trace), IsEmpty());
    const SpanId first = named(trace, "void scale<float>(float*)");
    const SpanId second = named(trace, "other");
    EXPECT_EQ(trace->time(first), micros(20, 60));
    EXPECT_EQ(trace->time(trace->callOf(first)), micros(2, 12));
    EXPECT_EQ(trace->time(trace->callOf(second)), micros(3, 6));
    EXPECT_EQ(trace->name(trace->callOf(first)), "cudaLaunchKernel");
    EXPECT_EQ(trace->detail(first).shape, (LaunchShape{{10, 2, 1}, {256, 1, 1}, 32, Bytes{1100}}));
    EXPECT_EQ(trace->lane(second).device, DeviceId{1});
    EXPECT_EQ(trace->info().clockOrigin, timeAt(1'700'000'000'000'001'000));
}

TEST_F(DatabaseImport, NsightBacktracesGiveTheInnermostFunctionOutsideCudaAndItsLibraries)
{
    const TracePtr trace = openTrace(make("nsight.sql", R"sql(
        INSERT INTO StringIds VALUES (20, 'cudaLaunchKernel'), (21, '/home/ann/solver'), (22, 'main'),
            (23, 'void app::(anonymous namespace)::solve<int, 2>(float*)'), (24, '0x7f12'), (25, 'anything'),
            (26, '/usr/lib/libcuda.so.580'), (27, 'thrust::cuda_cub::launch(int)'),
            (28, '/usr/lib/libcublas.so.13');
        CREATE TABLE CUDA_CALLCHAINS (id, symbol, module, unresolved, stackDepth);
        INSERT INTO CUDA_CALLCHAINS VALUES (1, 22, 21, NULL, 5), (1, 25, 26, NULL, 0), (1, 24, 21, 1, 1),
            (1, 20, 21, NULL, 2), (1, 27, 21, NULL, 3), (1, 23, 21, NULL, 4), (1, 25, 28, NULL, 3),
            (2, 25, 26, NULL, 0), (2, 99, 99, 0, 1);
        ALTER TABLE CUPTI_ACTIVITY_KIND_RUNTIME ADD COLUMN callchainId;
        UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET callchainId = (start - 2000) / 1000)sql"));
    const auto siteOf = [&trace](std::string_view kernel) {
        return trace->catalog().string(trace->detail(trace->callOf(named(trace, kernel))).site);
    };
    EXPECT_EQ(siteOf("void scale<float>(float*)"), "app::solve(), solver");
    EXPECT_EQ(siteOf("other"), "");
}

TEST_F(DatabaseImport, NsightBringsWaitsRangesStreamsAndDevices)
{
    const TracePtr trace = openTrace(make("nsight.sql"));
    const SpanDetail& record = trace->detail(named(trace, "cudaEventRecord"));
    const SpanDetail& wait = trace->detail(named(trace, "cudaStreamWaitEvent"));
    EXPECT_NE(record.event, EventId::None);
    EXPECT_EQ(wait.event, record.event);
    EXPECT_EQ(trace->catalog().lane(record.stream).flavour, StreamFlavour::LegacyDefault);
    const Lane& waiting = trace->catalog().lane(wait.stream);
    EXPECT_EQ(std::tuple(waiting.number, waiting.flavour, waiting.priority),
              std::tuple(13, StreamFlavour::NonBlocking, -5));

    const SpanDetail& copy = trace->detail(named(trace, "copy to host"));
    EXPECT_EQ(std::tuple(copy.source, copy.destination),
              std::tuple(MemoryKind::Device, MemoryKind::Pageable));
    EXPECT_EQ(trace->time(named(trace, "aten::mul")), micros(1, 13));
    EXPECT_EQ(trace->time(named(trace, "step")), micros(0, 90));
    EXPECT_EQ(trace->time(named(trace, "a mark")), micros(4, 4));
    EXPECT_EQ(trace->kind(named(trace, OverheadNames::functionLoading)), SpanKind::Overhead);
    EXPECT_EQ(laneLabel(trace->lane(named(trace, "step"))), "thread 11 (worker)");
    EXPECT_EQ(statisticsOf(*trace).peakMemory, Bytes{4096});
    EXPECT_EQ(trace->info().devices.at(0).threadsPerSm, 2048);
}

/// Both processes say device 0, their kernels overlap, and each allocates 4096 bytes.
const std::string bothOnDevice0 = R"(
    UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET deviceId = 0;
    DROP TABLE CUDA_GPU_MEMORY_USAGE_EVENTS;
    CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (start, deviceId, bytes, globalPid);
    INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES (1000, 0, 4096, 10 << 24), (2000, 0, 4096, 20 << 24);)";
const std::string moreGpus =
    "INSERT INTO TARGET_INFO_GPU VALUES (2, 'Second', 50, 64), (3, 'Third', 60, 64);";

std::string visibleGpus(int first, int second)
{
    return fmt::format("{}{} CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);"
                       "INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES ({}, 0, 10), ({}, 0, 20), (NULL, 1, 20);",
                       bothOnDevice0, moreGpus, first, second);
}

std::pair<std::int64_t, Bytes> depthAndMemory(const TracePtr& trace)
{
    const Statistics figures = statisticsOf(*trace);
    return {figures.maxConcurrency, figures.peakMemory};
}

TEST_F(DatabaseImport, NsightDeviceNumbersAreEachProcessesOwn)
{
    const TracePtr trace = openTrace(make("nsight.sql", visibleGpus(3, 2)));
    EXPECT_EQ(depthAndMemory(trace), std::pair(std::int64_t{1}, Bytes{4096}));
    for (const char* name :
         {"void scale<float>(float*)", "copy to host", "memset", "cudaEventRecord", "cudaStreamWaitEvent"})
        EXPECT_EQ(trace->catalog().lane(trace->streamOf(named(trace, name))).device, DeviceId{3}) << name;
    EXPECT_EQ(trace->info().device(trace->lane(named(trace, "other")).device)->name, "Second");
    EXPECT_EQ(trace->memoryChanges().back().device, DeviceId{2});
    EXPECT_THAT(caveatsOf(*trace), IsEmpty());

    EXPECT_EQ(depthAndMemory(openTrace(make("nsight.sql", visibleGpus(2, 2)))),
              std::pair(std::int64_t{2}, Bytes{8192}))
        << "they do share a GPU";
}

TEST_F(DatabaseImport, WithoutTheirTableNsightDeviceNumbersGoByTheMachinesGpus)
{
    const TracePtr oneGpu = openTrace(make("nsight.sql", bothOnDevice0));
    EXPECT_EQ(depthAndMemory(oneGpu), std::pair(std::int64_t{2}, Bytes{8192}));
    EXPECT_THAT(caveatsOf(*oneGpu), IsEmpty());
    const TracePtr threeGpus = openTrace(make("nsight.sql", bothOnDevice0 + moreGpus));
    EXPECT_EQ(depthAndMemory(threeGpus), std::pair(std::int64_t{1}, Bytes{4096}));
    EXPECT_THAT(caveatsOf(*threeGpus), ElementsAre(HasSubstr("TARGET_INFO_CUDA_DEVICE")));
}

TEST_F(DatabaseImport, EachNsightFileKeepsItsOwnGpus)
{
    const std::string bytes = databaseBytes("nsight.sql", visibleGpus(3, 2));
    const TracePtr trace =
        openTraces(std::array{folder.write("node0.sqlite", bytes), folder.write("node1.sqlite", bytes)});
    EXPECT_EQ(depthAndMemory(trace), std::pair(std::int64_t{1}, Bytes{4096}));
    EXPECT_EQ(trace->info().devices.size(), 4);
}

TEST_F(DatabaseImport, PageMigrationsAreNamedAndLackNoLaunch)
{
    const TracePtr nsight = openTrace(make("nsight.sql", R"(
        DELETE FROM CUPTI_ACTIVITY_KIND_MEMSET; DELETE FROM CUPTI_ACTIVITY_KIND_MEMCPY;
        INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (22000, 23000, 0, 7, 10 << 24, 4096, 11, 0, 2),
                                                      (62000, 63000, 0, 7, 10 << 24, 4096, 12, NULL, NULL))"));
    const TracePtr nvprof = openTrace(make("nvprof.sql", R"(
        CREATE TABLE CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER (counterKind, value, start, end, srcId, dstId);
        INSERT INTO CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER VALUES (1, 4096, 1500000000000000310, 1500000000000000320, 0, 1),
            (2, 4096, 1500000000000000910, 1500000000000000920, 1, 0), (4, 9, 1500000000000000305, 1500000000000000325, 0, 0))"));
    for (const TracePtr& trace : {nsight, nvprof}) {
        const SpanId in = named(trace, "page migration to device");
        EXPECT_EQ(trace->laneId(in), trace->laneId(named(trace, "page migration to host")));
        EXPECT_EQ(laneLabel(trace->lane(in)), "page migrations");
        EXPECT_EQ(trace->detail(in).source, MemoryKind::Managed);
        const std::vector<std::string> notes = missingEvidence(*trace);
        EXPECT_THAT(notes, Contains(HasSubstr("2 page migrations moved 8 KiB")));
        EXPECT_THAT(notes,
                    testing::Each(testing::Not(testing::AnyOf(HasSubstr("no launch"), HasSubstr("pinned")))));
    }
}

TEST_F(DatabaseImport, ARowOnAnotherClockIsDropped)
{
    for (const auto& [script, change] : std::vector<std::pair<std::string, std::string>>{
             {"nsight.sql", "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = start + 1e14, end = end + 1e14 "
                            "WHERE deviceId = 0"},
             {"nsight.sql", "UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET start = start - 1e14, end = end - 1e14"},
             {"nvprof.sql", "UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET start = 0"},
             {"nvprof.sql", "UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET start = 5, end = 9 WHERE cbid = 211"}}) {
        const Statistics figures = statisticsOf(*openTrace(make(script, change)));
        EXPECT_LT(figures.wall, std::chrono::milliseconds{1}) << change;
        EXPECT_EQ(figures.dropped, 1) << change;
    }
}

TEST_F(DatabaseImport, NothingOfTheRecordingMachineEntersTheTrace)
{
    const TracePtr trace = openTrace(make("nsight.sql"));
    EXPECT_THAT(trace->info().processes, ElementsAre(ProcessInfo{ProcessId{10}, "train"}));
    EXPECT_THAT(trace->info().environment, IsEmpty());
    for (const std::string& text : trace->catalog().strings())
        EXPECT_FALSE(contains(text, "secret")) << text;
    for (const Lane& lane : trace->catalog().lanes())
        EXPECT_FALSE(contains(lane.name, "secret")) << lane.name;
}

TEST_F(DatabaseImport, AnyTableOrColumnMayBeMissing)
{
    for (const char* change :
         {"DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME", "DROP TABLE StringIds", "DROP TABLE TARGET_INFO_GPU",
          "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN gridX",
          "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME TO CUPTI_ACTIVITY_KIND_KERNEL_V2"}) {
        const Statistics figures = statisticsOf(*openTrace(make("nsight.sql", change)));
        EXPECT_EQ(std::tuple(figures.kernels, figures.copies, figures.memsets), std::tuple(2, 1, 1))
            << change;
    }
}

TEST_F(DatabaseImport, WholeGraphsCountAsWorkAndRowsWithoutTimesAsLost)
{
    const TracePtr trace = openTrace(make("nsight.sql", R"(
        CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, deviceId, streamId, correlationId, globalPid, graphId);
        INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (101000, 201000, 0, 7, 9, 10 << 24, 4);
        INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end) VALUES (0, 0), (5, NULL), (9, 8);
        INSERT INTO NVTX_EVENTS VALUES (51000, NULL, 59, 'open', 10 << 24 | 11, NULL))"));
    EXPECT_EQ(trace->time(named(trace, "CUDA graph 4")), micros(100, 200));
    EXPECT_EQ(trace->time(named(trace, "open")), micros(50, 200));
    EXPECT_EQ(statisticsOf(*trace).dropped, 3);
    EXPECT_THAT(caveatsOf(*trace), Contains(HasSubstr("--cuda-graph-trace=node")));
}

TEST_F(DatabaseImport, NvprofHasNumberedCallsMangledNamesAndEpochTimes)
{
    const TracePtr trace = openTrace(make("nvprof.sql"));
    EXPECT_THAT(namesIn(trace),
                UnorderedElementsAre("cudaLaunchKernel", "cudaStreamSynchronize", "runtime call 9999",
                                     "cuMemcpyHtoDAsync", "add(float*)", "copy to device", "epoch"));
    const SpanId kernel = named(trace, "add(float*)");
    EXPECT_EQ(trace->time(kernel), (Interval{timeAt(301), timeAt(902)}));
    EXPECT_EQ(trace->callOf(kernel), named(trace, "cudaLaunchKernel"));
    EXPECT_EQ(trace->lane(kernel).flavour, StreamFlavour::LegacyDefault);
    EXPECT_EQ(trace->streamOf(named(trace, "cudaStreamSynchronize")), trace->laneId(kernel));
    EXPECT_EQ(trace->detail(named(trace, "copy to device")).source, MemoryKind::Pageable);
    EXPECT_EQ(trace->laneId(named(trace, "epoch")), trace->laneId(named(trace, "cudaLaunchKernel")));
    EXPECT_EQ(trace->time(named(trace, "epoch")).length().count(), 1000);
    ASSERT_EQ(trace->info().devices.size(), 1);
    EXPECT_EQ(trace->info().devices[0].name, "Test GPU");
}

TEST_F(DatabaseImport, TheFileIsLeftAsItWasAndMayBeCompressed)
{
    const fs::path path = make("nsight.sql");
    const std::string before = readFile(path, mebibyte);
    const TracePtr trace = openTrace(path);
    EXPECT_EQ(readFile(path, mebibyte), before);
    EXPECT_EQ(std::distance(fs::directory_iterator{folder.path()}, fs::directory_iterator{}), 1);
    EXPECT_EQ(namesIn(readTrace(gzipped(before), "export.sqlite.gz")), namesIn(trace));
}

TEST_F(DatabaseImport, ACorruptPageCostsItsRowsAndTheyAreCounted)
{
    constexpr std::size_t page = 4096;
    std::string bytes = largeExport();
    bytes.replace(bytes.size() - 5 * page, page, page, '\0');
    const TracePtr trace = readTrace(bytes, "export.sqlite");
    const Statistics figures = statisticsOf(*trace);
    EXPECT_GT(figures.kernels, 2800);
    EXPECT_GT(figures.dropped, 0);
    EXPECT_EQ(figures.kernels + figures.dropped, 3002);
    EXPECT_THAT(caveatsOf(*trace), Contains(HasSubstr("CUPTI_ACTIVITY_KIND_KERNEL is cut off or corrupt")));
}

TEST_F(DatabaseImport, RowsLeftInAWriteAheadLogAreNotMissedInSilence)
{
    const fs::path path = make("nsight.sql");
    EXPECT_THAT(openTrace(path)->warnings(), IsEmpty());
    writeFile(path.string() + "-wal", "frames");
    EXPECT_THAT(openTrace(path)->warnings(), Contains(HasSubstr("-wal file")));
}

TEST_F(DatabaseImport, ACutFileKeepsItsEarlierRows)
{
    const std::string bytes = largeExport();
    const TracePtr trace = readTrace(bytes.substr(0, bytes.size() - 20'000), "export.sqlite");
    EXPECT_GT(statisticsOf(*trace).kernels, 2000);
    EXPECT_EQ(trace->outcome().ending, Ending::Cut);
    EXPECT_THAT([&] { readTrace(bytes.substr(0, 200), "export.sqlite"); },
                refusedWith("export.sqlite", "cut"));
}

TEST_F(DatabaseImport, ViewsNeverRunAndOtherDatabasesAreRefused)
{
    const TracePtr trace = openTrace(make("nsight.sql", R"(
        CREATE VIEW CUPTI_ACTIVITY_KIND_MEMCPY2 AS
        WITH RECURSIVE n(start, end) AS (SELECT 1, 2 UNION ALL SELECT 1, 2 FROM n) SELECT * FROM n)"));
    EXPECT_EQ(statisticsOf(*trace).copies, 1);
    EXPECT_THAT(
        [&] { openTrace(make("nsight.sql", "DROP TABLE StringIds; DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL")); },
        refusedWith("neither Nsight Systems nor nvprof"));
    EXPECT_THAT(
        [&] { openTrace(make("nsight.sql", "INSERT INTO StringIds VALUES (99, zeroblob(5000000))")); },
        refusedWith("string longer than 4 MiB"));
}

/// Puts the scratch folder alone on the PATH, where a script can stand in for nsys.
class NsightReport : public DatabaseImport {
protected:
    void SetUp() override { ::setenv("PATH", folder.path().c_str(), 1); }
    void TearDown() override { ::setenv("PATH", m_path.c_str(), 1); }

    void installNsys(std::string_view script) const
    {
        fs::permissions(folder.write("nsys", fmt::format("#!/bin/sh\nPATH='{}'\n{}\n", m_path, script)),
                        fs::perms::owner_all);
    }

    const fs::path report = folder.write("-my report", "NVIDIA Tegra Profiler Report 2026");

private:
    std::string m_path = environmentVariable("PATH").value_or("");
};

TEST_F(NsightReport, GoesThroughNsysExport)
{
    installNsys(fmt::format(
        R"([ "$1 $2 $3 $4" = "export --type sqlite --output" ] && grep -q Tegra "$6" && cp '{}' "$5")",
        make("nsight.sql").string()));
    const TracePtr trace = openTrace(report);
    EXPECT_EQ(statisticsOf(*trace).kernels, 2);
    EXPECT_EQ(trace->info().title, "-my report");
}

TEST_F(NsightReport, WithoutAWorkingNsysTheCommandIsGiven)
{
    EXPECT_THAT([&] { openTrace(report); },
                refusedWith("not on the PATH", "nsys export --type sqlite '" + report.string()));
    installNsys("echo starting; echo 'the report is newer' >&2; exit 1");
    EXPECT_THAT([&] { openTrace(report); }, refusedWith("(the report is newer)", "nsys export"));
    installNsys("echo starting; kill -KILL $$");
    EXPECT_THAT([&] { openTrace(report); }, refusedWith("(it was killed by signal 9"));
}

TEST_F(NsightReport, MayBeCompressedAndKeepsItsKind)
{
    installNsys(fmt::format(R"([ "${{6##*.}}" = qdrep ] && grep -q Tegra "$6" && cp '{}' "$5")",
                            make("nsight.sql").string()));
    const TracePtr trace = openTrace(folder.write("old.qdrep.gz", gzipped(readFile(report, mebibyte))));
    EXPECT_EQ(statisticsOf(*trace).kernels, 2);
}

TEST_F(NsightReport, CancellingEndsTheExport)
{
    installNsys("exec sleep 600");
    std::stop_source stop;
    stop.request_stop();
    EXPECT_THROW(openTrace(report, {.stop = stop.get_token()}), Cancelled);
}

} // namespace
} // namespace streamscope

#include "base/files.h"
#include "formats/import/json_cursor.h"
#include "formats/missing_evidence.h"
#include "trace/labels.h"

#include "import_support.h"
#include "support/files.h"
#include "support/trace_sketch.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using namespace test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(JsonNumbers, MicrosecondsBecomeExactNanoseconds)
{
    const std::map<std::string_view, std::int64_t> numbers{
        {"1712867402348700.001", 1'712'867'402'348'700'001},
        {"50.5", 50'500},
        {"-1.25", -1250},
        {" 7 ", 7000},
        {"1.7128674023487e15", 1'712'867'402'348'700'000},
        {"25E-3", 25},
        {"0.0005", 0},
        {"0.0015", 2},
        {"0.00050001", 1},
        {"1e-99", 0},
        {"1.", 1000}};
    for (const auto& [text, nanoseconds] : numbers)
        EXPECT_EQ(json::thousandths(text), nanoseconds) << text;
    for (const char* text : {"", ".", "nan", "1,5", "12x", "1e", "1e99", "99999999999999999999"})
        EXPECT_EQ(json::thousandths(text), std::nullopt) << text;
}

TEST(JsonStrings, EscapesAreDecodedUnlessTheyMakeAWindowsPath)
{
    EXPECT_EQ(json::unescaped(R"(a\"b\\c\/\n\u00b5\ud83d\ude00\ud83d)"), "a\"b\\c/\nµ😀\uFFFD");
    EXPECT_EQ(json::unescaped(R"(C:\temp\users\new.py)"), R"(C:\temp\users\new.py)");
}

TEST(PyTorchImport, BringsInWorkWithItsCallsAndGeometry)
{
    const TracePtr trace = readJson(document(
        {gpuEvent(
             "kernel", "_Z3addPf", 7, "1010.5", 20,
             R"("correlation": 5, "grid": [8, 2, 1], "block": [128, 1, 1], "registers per thread": 40, "shared memory": 512)"),
         gpuEvent("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 8, 1040, 5, R"("bytes": 4096)"),
         gpuEvent("gpu_memset", "Memset (Device)", 8, 1050, 1),
         gpuEvent("gpu_user_annotation", "step", 7, 1010, 40),
         hostEvent("cuda_runtime", "cudaLaunchKernel", 1002, 4, 5), hostEvent("cpu_op", "aten::add", 1000, 8),
         R"j({"ph": "M", "name": "thread_name", "pid": 40, "tid": 41, "args": {"name": "thread 41 (python)"}})j",
         R"({"ph": "M", "name": "process_name", "pid": 40, "args": {"name": "python"}})"},
        R"("baseTimeNanoseconds": 1700000000000000000, "distributedInfo": {"rank": 3}, "cuda_runtime_version": 12090,
           "deviceProperties": [{"id": 0, "name": "NVIDIA L4", "computeMajor": 8, "computeMinor": 9, "numSms": 58},
                                {"id": 1, "name": "unused"}],)"));
    EXPECT_THAT(namesIn(trace),
                ElementsAre("add(float*)", "copy to device", "memset", "cudaLaunchKernel", "aten::add"));
    EXPECT_THAT(caveatsOf(*trace), IsEmpty());
    const SpanId kernel{0};
    EXPECT_EQ(trace->time(kernel), (Interval{timeAt(10'500), timeAt(30'500)}));
    EXPECT_EQ(trace->detail(kernel).shape, (LaunchShape{{8, 2, 1}, {128, 1, 1}, 40, Bytes{512}}));
    EXPECT_EQ(trace->callOf(kernel), named(trace, "cudaLaunchKernel"));
    const SpanDetail& copy = trace->detail(SpanId{1});
    EXPECT_EQ(std::tuple(copy.source, copy.destination, copy.bytes),
              std::tuple(MemoryKind::Pageable, MemoryKind::Device, Bytes{4096}));
    EXPECT_EQ(trace->kind(named(trace, "aten::add")), SpanKind::Range);
    EXPECT_EQ(laneLabel(trace->lane(named(trace, "aten::add"))), "thread 41 (python)");

    const TraceInfo& info = trace->info();
    EXPECT_EQ(std::tuple(info.source, info.profiler, info.toolkitVersion),
              std::tuple(Source::Imported, Profiler::PyTorch, "12.9"));
    EXPECT_EQ(info.clockOrigin, timeAt(1'700'000'000'001'000'000));
    EXPECT_EQ(processLabel(info, trace->lane(kernel).process), "rank 3: python (40)");
    ASSERT_EQ(info.devices.size(), 1);
    EXPECT_EQ(std::tuple(info.devices[0].smCount, info.devices[0].blocksPerSm), std::tuple(58, 24));
}

TEST(PyTorchImport, ReadsThe2021Spelling)
{
    const TracePtr trace = readJson(document(
        {R"({"ph": "X", "cat": "Kernel", "name": "a", "pid": 0, "tid": "stream 7", "ts": 1621401187225275, "dur": 3, "args": {"correlation": 9}})",
         R"({"ph": "X", "cat": "Kernel", "name": "b", "pid": "0", "tid": 7, "ts": "1621401187225280", "dur": "3"})",
         R"({"ph": "X", "cat": "Runtime", "name": "INVALID", "pid": 5, "tid": "5", "ts": 1621401187225270, "dur": 2, "args": {"cbid": 430, "correlation": 9}})",
         R"({"ph": "X", "cat": "Trace", "name": "PyTorch Profiler", "pid": "Traces", "tid": "PyTorch Profiler", "ts": 1, "dur": 9})"}));
    EXPECT_THAT(namesIn(trace), ElementsAre("a", "b", "cudaLaunchKernelExC"));
    EXPECT_EQ(trace->laneId(SpanId{0}), trace->laneId(SpanId{1}));
    EXPECT_EQ(trace->wall(), micros(0, 13));
}

TEST(PyTorchImport, SyncRecordsTellCallsTheirStreamsAndEvents)
{
    const TracePtr trace = readJson(document(
        {gpuEvent(
             "cuda_sync", "Stream Wait Event", 8, 21, 1,
             R"("correlation": 3, "wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 2, "wait_on_cuda_event_id": 0)"),
         R"({"ph": "X", "cat": "cuda_sync", "pid": 0, "tid": 1000007, "ts": 31, "dur": 9, "args": {"device": 0, "stream": 7, "correlation": 4}})",
         R"({"ph": "X", "cat": "cuda_sync", "pid": 0, "tid": -1, "ts": 51, "dur": 1, "args": {"device": 0, "stream": 4294967295, "correlation": 5}})",
         kernelEvent("k", 7, 5, 30), hostEvent("cuda_runtime", "cudaEventRecord", 10, 1, 2),
         hostEvent("cuda_runtime", "cudaStreamWaitEvent", 20, 3, 3),
         hostEvent("cuda_runtime", "cudaStreamSynchronize", 30, 11, 4),
         hostEvent("cuda_runtime", "cudaDeviceSynchronize", 50, 3, 5)}));
    const LaneId seven = trace->laneId(named(trace, "k"));
    const SpanDetail& record = trace->detail(named(trace, "cudaEventRecord"));
    const SpanDetail& wait = trace->detail(named(trace, "cudaStreamWaitEvent"));
    EXPECT_NE(record.event, EventId::None);
    EXPECT_EQ(wait.event, record.event);
    EXPECT_EQ(record.stream, seven);
    EXPECT_EQ(trace->catalog().lane(wait.stream).number, 8);
    EXPECT_EQ(trace->streamOf(named(trace, "cudaStreamSynchronize")), seven);
    EXPECT_EQ(trace->streamOf(named(trace, "cudaDeviceSynchronize")), LaneId::None);
    EXPECT_EQ(trace->catalog().lanes().size(), 3);
    EXPECT_THAT(missingEvidence(*trace), Not(Contains(HasSubstr("enable_cuda_sync_events"))));
}

TEST(PyTorchImport, CallsLearnTheirPythonLineAndTheirLazyLoading)
{
    const TracePtr trace = readJson(document(
        {hostEvent("python_function", "train.py(3): main", 1, 100),
         hostEvent("python_function", "model.py(12): forward", 10, 50),
         hostEvent("python_function", "torch/nn/functional.py(9): relu", 11, 40),
         hostEvent("cuda_runtime", "cudaLaunchKernel", 20, 20, 1),
         hostEvent("cuda_runtime", "cudaFree", 70, 5, 2),
         R"({"ph": "X", "cat": "overhead", "name": "Lazy Function Loading", "pid": -1, "tid": 0, "ts": 22, "dur": 10})",
         R"({"ph": "X", "cat": "overhead", "name": "Buffer Flush", "pid": -1, "tid": 0, "ts": 90, "dur": 1})",
         kernelEvent("k", 7, 45, 5, 1)}));
    const auto siteOf = [&](std::string_view call) {
        return trace->catalog().string(trace->detail(named(trace, call)).site);
    };
    EXPECT_EQ(siteOf("cudaLaunchKernel"), "model.py(12): forward");
    EXPECT_EQ(siteOf("cudaFree"), "train.py(3): main");
    const SpanId loading = named(trace, OverheadNames::functionLoading);
    EXPECT_EQ(trace->laneId(loading), trace->laneId(named(trace, "cudaLaunchKernel")));
    EXPECT_EQ(trace->correlation(loading), Correlation{1});
    EXPECT_EQ(laneLabel(trace->lane(named(trace, "Buffer Flush"))), "profiler overhead");
}

TEST(PyTorchImport, MemoryEventsGiveThePeakOfTheGpuAlone)
{
    const auto memory = [](int time, int type, int total) {
        return fmt::format(
            R"({{"ph": "i", "s": "t", "name": "[memory]", "pid": 1, "tid": 1, "ts": {}, )"
            R"("args": {{"Device Type": {}, "Device Id": 0, "Bytes": 1, "Total Allocated": {}}}}})",
            time, type, total);
    };
    const TracePtr trace = readJson(
        document({memory(3, 1, 200), memory(2, 1, 900), memory(4, 0, 5000), kernelEvent("k", 7, 1, 9)}));
    EXPECT_EQ(statisticsOf(*trace).peakMemory, Bytes{900});
    EXPECT_EQ(trace->spanCount(), 1);
}

TEST(PyTorchImport, StreamsJoinTheProcessThatFedThem)
{
    const TracePtr trace = readJson(document(
        {hostEvent("cuda_runtime", "cudaLaunchKernel", 10, 1, 1, 40), kernelEvent("a", 7, 12, 1, 1),
         hostEvent("cuda_runtime", "cudaLaunchKernel", 20, 1, 1, 50), kernelEvent("b", 8, 22, 1, 1)}));
    EXPECT_EQ(trace->callOf(named(trace, "a")), SpanId{0});
    EXPECT_EQ(trace->callOf(named(trace, "b")), SpanId{2});
}

TEST(PyTorchImport, WhatIsMissingIsNamedWithTheOptionThatRecordsIt)
{
    const TracePtr trace = readJson(document({hostEvent("cuda_runtime", "cudaStreamWaitEvent", 1, 1, 1),
                                              hostEvent("cpu_op", "aten::mm", 3, 5),
                                              hostEvent("cuda_runtime", "cudaLaunchKernel", 4, 1, 2),
                                              kernelEvent("a", 7, 9, 1, 2), kernelEvent("b", 7, 10, 1)}));
    const std::vector<std::string> notes = missingEvidence(*trace);
    EXPECT_THAT(notes, Contains(HasSubstr("enable_cuda_sync_events=True")));
    EXPECT_THAT(notes, Contains(HasSubstr("with_stack=True")));
    EXPECT_THAT(notes, Contains(HasSubstr("1 of 2 GPU operations have no launch")));
    EXPECT_THAT(missingEvidence(*TraceSketch{}.trace()), IsEmpty());
}

TEST(PyTorchImport, ChannelsAreHardwareQueues)
{
    const TracePtr trace = readJson(document(
        {gpuEvent("kernel", "a", 7, 1, 1, R"("channel": 0, "channel_type": 1)"),
         gpuEvent("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 8, 1, 1,
                  R"("channel": 12, "channel_type": 2)"),
         gpuEvent("kernel", "b", 9, 1, 1, R"("channel": 0, "channel_type": 0)"), kernelEvent("c", 9, 3, 1)}));
    std::vector<ChannelId> channels;
    for (const SpanId id : trace->spanIds())
        channels.push_back(trace->detail(id).channel);
    EXPECT_THAT(channels, ElementsAre(ChannelId{0}, ChannelId{12}, ChannelId::Unknown, ChannelId::Unknown));
    EXPECT_THAT(missingEvidence(*trace), Not(Contains(HasSubstr("hardware-queue"))));
    EXPECT_THAT(missingEvidence(*readJson(document({kernelEvent("c", 9, 3, 1)}))),
                Contains(HasSubstr("hardware-queue")));
}

std::string metadata(std::string_view what, int process, std::int64_t thread, std::string_view name)
{
    return fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}_name","args":{{"name":"{}"}}}})", process,
                       thread, what, name);
}

TEST(XlaImport, RowsGetTheirMeaningFromMetadataWhereverItStands)
{
    std::vector<std::string> events{
        metadata("process", 1, 0, "/device:GPU:2"),
        metadata("thread", 1, 9, "Stream #13(Compute,MemcpyD2H)"),
        metadata("thread", 1, 3735928559, "Steps"),
        metadata("process", 701, 0, "/host:CPU"),
        R"({"ph":"X","pid":1,"tid":9,"ts":20,"dur":5,"name":"_Z4fuseIfEvv","args":{"correlation_id":"2","kernel_details":"regs:25 static_shared:32 dynamic_shared:8 grid:64,2,1 block:256,1,1 occ_pct:100"}})",
        R"({"ph":"X","pid":1,"tid":9,"ts":30,"dur":2,"name":"MemcpyD2H","args":{"correlation_id":"3","memcpy_details":"kind_src:device kind_dst:pinned size:4 dest:0 async:1"}})",
        R"({"ph":"X","pid":1,"tid":9,"ts":40,"dur":1,"name":"Memset"})",
        R"({"ph":"X","pid":1,"tid":3735928559,"ts":20,"dur":21,"name":"step 0"})",
        R"({"ph":"X","pid":701,"tid":5,"ts":11,"dur":3,"name":"_Z4fuseIfEvv","args":{"correlation_id":"2"}})",
        R"({"ph":"X","pid":701,"tid":5,"ts":15,"dur":3,"name":" ?? ","args":{"correlation_id":"3"}})",
        R"({"ph":"X","pid":701,"tid":5,"ts":19,"dur":15,"name":"cuStreamSynchronize"})",
        R"({"ph":"X","pid":701,"tid":5,"ts":10,"dur":30,"name":"train_function"})",
        "{}"};
    for (int order = 0; order < 2; ++order, std::ranges::reverse(events)) {
        const TracePtr trace = readJson(document(events));
        EXPECT_THAT(namesIn(trace), testing::UnorderedElementsAre("void fuse<float>()", "copy to host",
                                                                  "memset", "cuLaunchKernel", "cuMemcpyAsync",
                                                                  "cuStreamSynchronize", "train_function"));
        EXPECT_THAT(caveatsOf(*trace), IsEmpty());
        EXPECT_EQ(trace->info().profiler, Profiler::Xla);
        const SpanId kernel = named(trace, "void fuse<float>()");
        EXPECT_EQ(std::tuple(trace->lane(kernel).device, trace->lane(kernel).number),
                  std::tuple(DeviceId{2}, 13));
        EXPECT_EQ(trace->detail(kernel).shape, (LaunchShape{{64, 2, 1}, {256, 1, 1}, 25, Bytes{40}}));
        EXPECT_EQ(trace->callOf(kernel), named(trace, "cuLaunchKernel"));
        EXPECT_EQ(trace->detail(named(trace, "copy to host")).destination, MemoryKind::Pinned);
        EXPECT_TRUE(trace->isBlocked(named(trace, "cuStreamSynchronize")));
        EXPECT_EQ(trace->kind(named(trace, "train_function")), SpanKind::Range);
    }
}

TEST(XlaImport, TensorFlow1CountsEachKernelOnce)
{
    const auto kernel = [](int process) {
        return fmt::format(R"({{"ph":"X","cat":"Op","pid":{},"tid":0,"ts":5,"dur":5,"name":"MatMul"}})",
                           process);
    };
    const TracePtr trace = readJson(
        document({metadata("process", 1, 0, "/device:GPU:0/stream:13 Compute"),
                  metadata("process", 3, 0, "/device:GPU:0/stream:all Compute"), kernel(1), kernel(3)}));
    ASSERT_EQ(trace->spanCount(), 1);
    EXPECT_EQ(laneLabel(trace->lane(SpanId{0})), "stream 13");
}

TEST(ChromeImport, OtherToolsSpansBecomeRangesAndTheRestIsCounted)
{
    const TracePtr trace = readJson(R"([
        {"ph": "X", "name": "conv", "pid": "CUDA functions", "tid": 0, "ts": 10, "dur": 5},
        {"ph": "B", "name": "outer", "pid": 1, "tid": "main", "ts": 11}, {"ph": "B", "name": "inner", "pid": 1, "tid": "main", "ts": 12},
        {"ph": "E", "pid": 1, "tid": "main", "ts": 13}, {"ph": "E", "pid": 2, "tid": 2, "ts": 14},
        {"ph": "C", "name": "load", "pid": 1, "ts": 3, "args": {"value": 1}}])");
    EXPECT_EQ(trace->time(named(trace, "inner")), micros(2, 3));
    EXPECT_EQ(trace->time(named(trace, "outer")), micros(1, 5));
    EXPECT_EQ(laneLabel(trace->lane(named(trace, "outer"))), "main");
    EXPECT_THAT(processLabel(trace->info(), trace->lane(named(trace, "conv")).process),
                HasSubstr("CUDA functions"));
    EXPECT_THAT(caveatsOf(*trace),
                ElementsAre(HasSubstr("1 range had not ended"), HasSubstr("1 event is not shown"),
                            HasSubstr("no GPU work"), HasSubstr("end what never began")));
}

std::string fixtureWith(std::string_view name, std::string_view text, std::string_view replacement)
{
    std::string file = readFile(sourcePath("tests/fixtures") / name, mebibyte);
    return file.replace(file.find(text), text.size(), replacement);
}

TEST(ChromeImport, WorkThatItCannotPlaceIsNeverLeftOutInSilence)
{
    const TracePtr category = readJson(fixtureWith("pytorch.json", R"("kernel")", R"("npu_kernel")"));
    EXPECT_EQ(statisticsOf(*category).kernels, 1);
    EXPECT_THAT(category->warnings(), testing::Contains(HasSubstr("unknown category, such as 'npu_kernel'")));

    const TracePtr row = readJson(fixtureWith("xla.json", "Stream #13", "Queue 13"));
    EXPECT_EQ(statisticsOf(*row).kernels, 1);
    EXPECT_THAT(row->warnings(), testing::Contains(HasSubstr("1 event has a kernel's grid")));
}

TEST(ChromeImport, RocprofFilesAreNamedForWhatTheyAre)
{
    using namespace std::string_literals;
    const std::map<std::string, std::string> files{
        {"7_results.json", R"({"rocprofiler-sdk-tool":[{"metadata":{"pid":7},"buffer_records":{}}]})"},
        {"packed.json.gz", gzipped("{\n  \"rocprofiler-sdk-tool\": [")},
        {"kernels.csv", R"("Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id")"},
        {"converted.csv", R"("Guid","Kind","Agent_Id","Queue_Id")"},
        {"copies.csv", "Kind;Direction;Stream_Id"},
        {"calls.csv", R"("Domain","Function","Process_Id","Thread_Id")"},
        {"stats.csv", R"("Name","Calls","TotalDurationNs","AverageNs")"},
        {"7_results.pftrace", "\n\x05"},
        {"renamed.pftrace", "\n\x20\0\x12kernel_dispatch"s},
        {"7_results.db",
         databaseBytes("nsight.sql", "DROP TABLE StringIds; DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL;"
                                     "CREATE TABLE rocpd_kernel_dispatch_00001eca (id)")}};
    for (const auto& file : files)
        EXPECT_THAT([&] { readTrace(file.second, file.first); }, refusedWith("rocprofv3", "torch.profiler"))
            << file.first;
    EXPECT_THAT([] { readTrace("\n\x05", "other.pftrace"); }, refusedWith("traceconv"));
    EXPECT_THAT(readJson(document({hostEvent("kernel_dispatch", "k", 1, 1)}))->warnings(),
                Contains(HasSubstr("rocprofv3")));
}

TEST(ChromeImport, PastedAndEditedFilesKeepTheirFigures)
{
    EXPECT_EQ(statisticsOf(*readJson(fixtureWith("xla.json", "Stream #", "stream\u00A0#"))).kernels, 2);
    EXPECT_EQ(readJson(fixtureWith("pytorch.json", R"("Test GPU")", "null"))->info().devices.at(0).name, "");

    const TracePtr fenced = readJson(fixtureWith("pytorch.json", "{", "step 1 done\n```json\n{") + "```\n");
    EXPECT_EQ(statisticsOf(*fenced).kernels, 2);
    EXPECT_EQ(fenced->info().devices.at(0).name, "Test GPU");
    EXPECT_EQ(fenced->outcome().ending, Ending::Complete);
    EXPECT_THAT(fenced->warnings(), testing::Contains(HasSubstr("Text that is not JSON was skipped")));
}

} // namespace
} // namespace streamscope

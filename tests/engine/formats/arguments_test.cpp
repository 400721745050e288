#include "base/files.h"
#include "formats/export/chrome_trace.h"
#include "formats/export/csv_table.h"
#include "formats/import/chrome_arguments.h"
#include "trace/operators.h"
#include "trace/slicing.h"

#include "import_support.h"
#include "native_support.h"
#include "support/files.h"
#include "support/trace_sketch.h"

namespace streamscope {
namespace {

using namespace test;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string operatorEvent(std::string_view name, int start, std::string_view arguments)
{
    return fmt::format(
        R"({{"ph": "X", "cat": "cpu_op", "name": "{}", "pid": 40, "tid": 41, "ts": {}, "dur": 9, "args": {{{}}}}})",
        name, start, arguments);
}

std::vector<std::string> argumentsOf(const TracePtr& trace, std::string_view span)
{
    std::vector<std::string> lines;
    for (const auto& [name, value] :
         argumentsIn(trace->catalog().string(trace->detail(named(trace, span)).arguments)))
        lines.push_back(fmt::format("{}={}", name, value));
    return lines;
}

std::string textFrom(const Trace& trace, decltype(&saveCsv) save)
{
    const ScratchFolder folder;
    save(trace, folder / "out", {});
    return readFile(folder / "out", gibibyte);
}

std::string withShapes()
{
    constexpr std::string_view collective =
        R"("Collective name": "allreduce", "In msg nelems": 2049000, "In split size": "[]", "dtype": "Float", )"
        R"("Group size": 2, "Process Group Ranks": "[0, 1]", "Seq": 7, "Input Tensors start": "[[140000]]")";
    return document(
        {operatorEvent("aten::full", 10,
                       R"("External id": 1, "Concrete Inputs": ["31415926"], "Ev Idx": 5, )"
                       R"("Input type": ["float", ""], "Input Dims": [[2, 3], []])"),
         hostEvent("cuda_runtime", "cudaLaunchKernel", 12, 2, 1), kernelEvent("fill", 7, 20, 5, 1),
         operatorEvent("record_param_comms", 30, collective),
         hostEvent("cuda_runtime", "cudaLaunchKernel", 32, 2, 2),
         gpuEvent("kernel", "nccl", 9, 40, 5, fmt::format(R"("correlation": 2, {})", collective))});
}

void expectShapes(const TracePtr& trace)
{
    EXPECT_THAT(argumentsOf(trace, "aten::full"),
                ElementsAre("Input Dims=[[2, 3], []]", R"(Input type=["float", ""])"));
    for (const char* span : {"record_param_comms", "nccl"})
        EXPECT_THAT(argumentsOf(trace, span),
                    ElementsAre("Collective name=allreduce", "dtype=Float", "In msg nelems=2049000",
                                "Group size=2", "Process Group Ranks=[0, 1]"));
    EXPECT_THAT(argumentsOf(trace, "fill"), IsEmpty());
    EXPECT_EQ(launcherOf(*trace, named(trace, "nccl")), named(trace, "record_param_comms"));
}

TEST(Arguments, OutlastSavingExportingSlicingAndMerging)
{
    const TracePtr trace = readJson(withShapes());
    expectShapes(trace);
    expectShapes(readSscope(savedBytes(*trace)));
    expectShapes(readSscope(streamedBytes(*trace, 1)));
    expectShapes(readJson(textFrom(*trace, saveChromeTrace)));
    expectShapes(launchedIn(*trace, trace->extent()));
    const ScratchFolder folder;
    expectShapes(openTraces(std::array{
        folder.write("rank0.json",
                     document({kernelEvent("other", 7, 20, 5)}, R"("distributedInfo": {"rank": 0},)")),
        folder.write("rank1.json", R"({"distributedInfo": {"rank": 1},)" + withShapes().substr(1))}));
}

TEST(Arguments, ValuesAndAddressesAreNotKeptAndIdsDoNotMultiplyDetails)
{
    const TracePtr trace = readJson(withShapes());
    EXPECT_THAT(trace->catalog().strings(),
                testing::Each(AllOf(Not(HasSubstr("31415926")), Not(HasSubstr("140000")))));

    std::vector<std::string> events;
    events.reserve(50);
    for (int id = 0; id < 50; ++id)
        events.push_back(operatorEvent(
            "aten::mm", id * 10,
            fmt::format(R"("External id": {0}, "Sequence number": {0}, "Input Dims": [[{1}]])", id, id % 2)));
    EXPECT_EQ(readJson(document(events))->catalog().details().size(), 2);
}

TEST(Arguments, ReadAlikeHoweverTheFileIsLaidOut)
{
    for (const char* written : {R"("Input Dims":[[2,3],[]])", R"("Input dims": [[2, 3], []])",
                                "\"Input Dims\": [\r\n\t[\r\n\t\t2,\r\n\t\t3\r\n\t],\r\n\t[]\r\n]"})
        EXPECT_THAT(argumentsOf(readJson(document({operatorEvent("a", 1, written)})), "a"),
                    ElementsAre("Input Dims=[[2, 3], []]"));
}

TEST(Arguments, AreExportedAsTheirTypesAndInTheCsv)
{
    const TracePtr trace = readJson(withShapes());
    EXPECT_THAT(textFrom(*trace, saveChromeTrace),
                AllOf(HasSubstr(R"("Input Dims":[[2,3],[]],"Input type":["float",""])"),
                      HasSubstr(R"("dtype":"Float","In msg nelems":2049000)")));
    EXPECT_THAT(split(textFrom(*trace, saveCsv), '\n').size(), 8);
    EXPECT_THAT(textFrom(*trace, saveCsv),
                AllOf(HasSubstr(",full_name,arguments,operator,operator_id\r\n"),
                      HasSubstr(R"("aten::full","Input Dims=[[2, 3], []]; Input type=[""float"", """"]",,)"),
                      HasSubstr("\"fill\",,\"aten::full\",0\r\n")));
}

TEST(Arguments, AnyValueReadsBackTheSameFromStrictJson)
{
    constexpr auto pieces =
        nameList("[", "[", "]", "]", ", ", ",", "0", "7", "-", "\\\"", "\\\\", "é", "\\n", " ", "x");
    std::mt19937 random{1}; // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (int round = 0; round < 150; ++round) {
        std::string value;
        for (std::size_t count = round % 10 == 0 ? 600 : random() % 8; count > 0; --count)
            value += pieces.at(random() % pieces.size());
        const TracePtr trace =
            readJson(document({operatorEvent("a", 1, fmt::format(R"("shape": "{}")", value))}));
        const std::string text = textFrom(*trace, saveChromeTrace);
        EXPECT_TRUE(isStrictJson(text)) << value;
        EXPECT_EQ(argumentsOf(readJson(text), "a"), argumentsOf(trace, "a")) << value;
    }
}

TEST(Arguments, OfOneSpanAreLimited)
{
    std::string written = R"("External id": 1)";
    for (const std::string_view name : argumentNames)
        written += fmt::format(R"(, "{}": "{}")", name, fmt::join(std::vector<std::string>(1000, "核"), ""));
    const TracePtr trace = readJson(document({operatorEvent("a", 1, written)}));
    const std::string_view kept = trace->catalog().string(trace->detail(named(trace, "a")).arguments);
    EXPECT_LE(kept.size(), longestArguments);
    ASSERT_EQ(argumentsIn(kept).size(), 3);
    EXPECT_THAT(std::string{argumentsIn(kept)[0].value}, AllOf(EndsWith("核…"), testing::SizeIs(510)));
}

TEST(Arguments, OfOneFileAreLimitedAndKnownOnesStillKept)
{
    const std::string padding(16'000, 'x');
    const int count = static_cast<int>(chrome::ArgumentReader::budget.size() / padding.size());
    const auto shape = [&padding](int number) { return fmt::format(R"("shape": "{}{}")", number, padding); };
    std::vector<std::string> events;
    events.reserve(count + 2);
    for (int number = 0; number < count; ++number)
        events.push_back(operatorEvent("a", number * 10, shape(number)));
    events.push_back(operatorEvent("new", count * 10, shape(count)));
    events.push_back(operatorEvent("known", count * 10 + 10, shape(0)));
    const TracePtr trace = readJson(document(events));
    EXPECT_THAT(argumentsOf(trace, "new"), IsEmpty());
    EXPECT_EQ(argumentsOf(trace, "known"), argumentsOf(trace, "a"));
    EXPECT_THAT(trace->warnings(), testing::Contains(HasSubstr("more than 32 MiB of different ones")));
    EXPECT_THAT(trace->losses(), IsEmpty());
}

TEST(Arguments, AStoredOneCannotPoseAsAnotherKeyOfTheExport)
{
    TraceSketch sketch;
    sketch.add(
        sketch.stream(7), micros(1, 2), "k",
        {.arguments = sketch.builder.catalog().intern("stream\t9\nno tab\ndtype\tInt\ndtype\tLong\n")});
    const TracePtr again = readJson(textFrom(*sketch.trace(), saveChromeTrace));
    EXPECT_EQ(again->lane(named(again, "k")).number, 7);
    EXPECT_THAT(argumentsOf(again, "k"), ElementsAre("dtype=Int"));
}

TEST(Arguments, XlaKernelsNameTheirOperation)
{
    const auto kernel = [](std::string_view name, int start, std::string_view arguments) {
        return fmt::format(
            R"({{"ph": "X", "name": "{}", "pid": 1, "tid": 2, "ts": {}, "dur": 1, "args": {{{}}}}})", name,
            start, arguments);
    };
    const TracePtr read = readJson(document(
        {R"({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "/device:GPU:0"}})",
         R"j({"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "Stream #13(Compute)"}})j",
         kernel(
             "gemm", 1,
             R"("hlo_op": "custom-call.1", "name": "jit(f)/dot_general", "tf_op": "XlaModule:", "scope_range_id": "9")"),
         kernel("fused", 3, R"("hlo_op": "fusion.2")"),
         kernel("conv", 5, R"("annotation": "net/conv/Conv2D:Conv2D")"),
         kernel("plain", 7, R"("name": "anything")")}));
    for (const TracePtr& trace : {read, readJson(textFrom(*read, saveChromeTrace))}) {
        EXPECT_THAT(argumentsOf(trace, "gemm"),
                    ElementsAre("name=jit(f)/dot_general", "hlo_op=custom-call.1"));
        std::vector<std::string_view> operators;
        for (const SpanId id : trace->spanIds())
            operators.push_back(operatorName(*trace, id, SpanId::None));
        EXPECT_THAT(operators, ElementsAre("dot_general", "fusion.2", "Conv2D", ""));
    }
}

TEST(Arguments, NsightRangesOfPyTorchKeepTheirSizes)
{
    const ScratchFolder folder;
    const TracePtr trace = openTrace(folder.write("a.sqlite", databaseBytes("nsight.sql", R"(
        INSERT INTO NVTX_EVENTS (start, end, eventType, globalTid, text) VALUES
        (2000, 3000, 59, 10 << 24 | 11, 'my::op, op_id = 7, sizes = [[2, 3], []], input_op_ids = [(1,0), (0,-1)]'),
        (3000, 4000, 59, 10 << 24 | 11, 'MmBackward0, seq = 4, op_id = 8'),
        (4000, 5000, 59, 10 << 24 | 11, 'FSDP::pre_forward, op_id = 9'),
        (5000, 6000, 59, 10 << 24 | 11, 'app::solve, sizes = [1]'))")));
    EXPECT_THAT(argumentsOf(trace, "my::op"), ElementsAre("Input Dims=[[2, 3], []]"));
    const auto kindOf = [&trace](std::string_view name) {
        return rangeKindOf(trace->catalog(), trace->detailId(named(trace, name)));
    };
    EXPECT_EQ(kindOf("my::op"), RangeKind::LibraryOperator);
    EXPECT_EQ(kindOf("MmBackward0"), RangeKind::FrameworkOperator);
    EXPECT_EQ(kindOf("FSDP::pre_forward"), RangeKind::Named);
    EXPECT_EQ(kindOf("app::solve, sizes = [1]"), RangeKind::Named);
}

} // namespace
} // namespace streamscope

#include "base/files.h"
#include "base/installation.h"
#include "formats/export/chrome_trace.h"
#include "formats/export/csv_table.h"
#include "formats/export/html_report.h"
#include "formats/import/json_cursor.h"
#include "formats/statistics_report.h"

#include "import_support.h"
#include "support/files.h"
#include "support/random_trace.h"
#include "support/trace_sketch.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using namespace test;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view markup = "=1+1 <b>&amp;</b> </script> \"核\"";

using Members = std::map<std::string, std::string>;

Members membersOf(std::string_view object)
{
    const std::string padded = std::string{object}.append(json::padding, '\0');
    const ImportLimits limits;
    json::Cursor cursor{{padded.data(), object.size()}, limits};
    Members members;
    cursor.members([&](json::Raw key) { members[std::string{key}] = cursor.value(); });
    return members;
}

std::string exported(const Trace& trace,
                     void (*save)(const Trace&, const std::filesystem::path&, const LoadControl&))
{
    const ScratchFolder folder;
    save(trace, folder / "out", {});
    return readFile(folder / "out", gibibyte);
}

TracePtr twoStreams()
{
    TraceSketch sketch;
    sketch.builder.setInfo({.title = std::string{markup}, .devices = {{.name = "Test GPU"}}});
    sketch.launch(micros(0, 5), 1, micros(10, 110), SpanKind::Kernel, markup);
    sketch.launch(micros(5, 10), 2, micros(60, 160), SpanKind::Kernel, "void ns::add<int>(int*, int)");
    sketch.builder.lose("the buffer was full", 2);
    return sketch.trace();
}

TEST(StatisticsReport, JsonHasTheFixedKeys)
{
    const std::string text = statisticsJson(*twoStreams());
    EXPECT_TRUE(isStrictJson(text));
    const Members expected{{"source", "gpu"},
                           {"gpu", "Test GPU"},
                           {"kernels", "2"},
                           {"copies", "0"},
                           {"memsets", "0"},
                           {"callbacks", "0"},
                           {"streams", "2"},
                           {"wall_ns", "160000"},
                           {"gpu_span_ns", "150000"},
                           {"gpu_busy_ns", "150000"},
                           {"gpu_work_ns", "200000"},
                           {"max_concurrency", "2"},
                           {"kernel_overlap", "1.3333333333333333"},
                           {"dropped", "2"}};
    Members members = membersOf(text);
    for (const auto& [key, value] : expected)
        EXPECT_EQ(members[key], value) << key;
    EXPECT_THAT(members["per_stream"], HasSubstr("\"overlap_share\": 0.5"));
    EXPECT_THAT(members["warnings"], HasSubstr("2 records were dropped: the buffer was full."));
}

TEST(StatisticsReport, TextSaysWhereItCameFromAndSendsNoControlCodes)
{
    EXPECT_THAT(statisticsText(*twoStreams()),
                AllOf(HasSubstr("MEASURED on Test GPU"), HasSubstr("kernel overlap    1.33x"),
                      HasSubstr("stream 2"), HasSubstr("Note: 2 records were dropped")));
    TraceSketch sketch;
    sketch.builder.setInfo({.source = Source::Model, .title = "\x1B[2J"});
    EXPECT_THAT(statisticsText(*sketch.trace()), AllOf(HasSubstr("PREDICTED"), Not(HasSubstr("\x1B"))));
}

TEST(ChromeExport, ReadsBackWithTheSameSpansAndFigures)
{
    for (unsigned seed = 0; seed < 15; ++seed) {
        SCOPED_TRACE(seed);
        const TracePtr trace = randomTrace(seed, static_cast<int>(seed) * 20, 60us);
        const std::string text = exported(*trace, saveChromeTrace);
        ASSERT_TRUE(isStrictJson(text));
        const TracePtr back = readJson(text);
        std::array lines{spanLines(*back), spanLines(*trace)};
        std::ranges::for_each(lines, std::ranges::sort);
        EXPECT_EQ(lines[0], lines[1]);
        EXPECT_EQ(statisticsJson(*back), statisticsJson(*trace));
        EXPECT_EQ(back->info().devices, trace->info().devices);
        EXPECT_EQ(back->poolStates().size(), trace->poolStates().size());
    }
}

TEST(ChromeExport, SpansOfOneRowNestAsPerfettoRequires)
{
    const TracePtr trace = randomTrace(1, 400);
    const std::string text = exported(*trace, saveChromeTrace);
    std::map<std::string, std::vector<Interval>> rows;
    std::size_t count = 0;
    for (const std::string_view line : split(text, '\n')) {
        if (!line.starts_with(R"({"ph":"X")"))
            continue;
        Members event = membersOf(line);
        const Time start = timeAt(*json::thousandths(event["ts"]));
        const Interval time{start, start + Duration{*json::thousandths(event["dur"])}};
        for (const Interval earlier : rows[event["tid"]])
            ASSERT_TRUE(!earlier.overlaps(time) || earlier.hull(time) == earlier) << line;
        rows[event["tid"]].push_back(time);
        ++count;
    }
    EXPECT_EQ(count, trace->spanCount());
}

TEST(CsvExport, HasARowForEachSpanInOrderOfTime)
{
    const std::string text = exported(*twoStreams(), saveCsv);
    EXPECT_THAT(split(text, '\n'),
                ElementsAre(testing::StartsWith("\xEF\xBB\xBFkind,name,start_ns,end_ns,duration_ns,lane,"),
                            "call,\"cudaLaunchKernel\",0,5000,5000,\"thread "
                            "1\",100,1,0,1,1,no,0,gpu,exact,,,,,,,,,,\"cudaLaunchKernel\",,,\r",
                            testing::StartsWith("call,\"cudaLaunchKernel\",5000,"),
                            testing::StartsWith("kernel,\"'=1+1 <b>&amp;</b> </script> \"\"核\"\"\",10000,"),
                            "kernel,\"add\",60000,160000,100000,\"stream "
                            "2\",100,,0,2,2,,3,gpu,exact,,,,,,,,,,\"void ns::add<int>(int*, int)\",,,\r",
                            ""));
    const auto lines = split(text, '\n');
    EXPECT_EQ(std::ranges::count(lines[0], ','), std::ranges::count(lines[1], ','));
    EXPECT_THAT([&] { readTrace(text, "out.csv"); }, refusedWith("exported for spreadsheets"));
}

TEST(CsvExport, NamesStayTextInASpreadsheet)
{
    for (const char* name : {"=A1", "+1", "-x", "@SUM(1)", "\t=1", " =1", "007", "1/2", "1e5"})
        EXPECT_EQ(csvText(name), fmt::format("\"'{}\"", name));
    for (const char* name : {"a;=1", "e", "step 1", "a,b\nc"})
        EXPECT_EQ(csvText(name), fmt::format("\"{}\"", name));
}

TEST(Exports, ALiveViewIsSavedAsStoppedAndWithWhatItLetGo)
{
    TraceSketch sketch;
    for (int count = 1; count <= 3; ++count)
        sketch.kernel(1, micros(count, count + 1));
    sketch.builder.keepLatest(1);
    const TracePtr view = sketch.builder.snapshot();
    std::string native;
    writeTrace(*view, [&native](std::string_view piece) { native += piece; });
    for (const std::string& saved : {native, exported(*view, saveChromeTrace)})
        EXPECT_THAT(caveatsOf(*readTrace(saved, "saved")),
                    ElementsAre(HasSubstr("2 records were dropped: a live view"), HasSubstr("was stopped")));
}

TEST(ChromeExport, EverySpanAtTimeZeroComesBackOrIsCounted)
{
    TraceSketch sketch;
    for (int count = 0; count < 1500; ++count)
        sketch.kernel(1, {});
    const Statistics figures = statisticsOf(*readJson(exported(*sketch.trace(), saveChromeTrace)));
    EXPECT_EQ(figures.kernels + figures.dropped, 1500);
}

TEST(Exports, AFailureOrCancellationLeavesTheEarlierFile)
{
    const ScratchFolder folder;
    std::stop_source stop;
    stop.request_stop();
    for (const auto save : {saveChromeTrace, saveCsv}) {
        EXPECT_THAT([&] { save(*twoStreams(), "/dev/full", {}); }, refusedWith("No space left"));
        const auto path = folder.write("out", "earlier");
        EXPECT_THROW(save(*twoStreams(), path, {.stop = stop.get_token()}), Cancelled);
        EXPECT_EQ(readFile(path, mebibyte), "earlier");
    }
}

TEST(HtmlReport, HoldsPictureFindingsAndFiguresWithNamesAsText)
{
    const std::string text{markup};
    const ReportFinding finding{text, "host-sync", "observed", text,  "Predicted gain: 25%.",
                                text, text,        text,       {text}};
    const std::string html =
        htmlReport(*twoStreams(), {"", "<?xml version=\"1.0\"?>\n<svg><rect/></svg>", {finding}, {text}});
    EXPECT_THAT(html,
                AllOf(HasSubstr("<svg><rect/></svg>"), HasSubstr("MEASURED on Test GPU"), HasSubstr("1.33x"),
                      HasSubstr("<strong>Predicted gain: 25%.</strong>"), HasSubstr("2 records were dropped"),
                      HasSubstr("&lt;b&gt;&amp;amp;&lt;/b&gt; &lt;/script&gt;")));
    for (const char* forbidden : {"<b>", "script>", "<?xml", "href=", "src=", "url("})
        EXPECT_THAT(html, Not(HasSubstr(forbidden)));
}

TEST(HtmlReport, SetsANotesOptionsAsCode)
{
    EXPECT_THAT(htmlReport(*twoStreams(), {.notes = {"Use `a<b`.", "One ` alone."}}),
                AllOf(HasSubstr("<li>Use <code>a&lt;b</code>.</li>"), HasSubstr("<li>One ` alone.</li>")));
}

/// Public traces cannot be part of the project. Name a folder of them that has an expected.json, which maps
/// each file's name to the keys that `stats --json` must print.
TEST(PublicTraces, GiveTheirExpectedFiguresAlsoAfterAnExport)
{
    const std::optional<std::string> folder = environmentVariable("STREAMSCOPE_TRACES");
    if (!folder)
        GTEST_SKIP() << "set STREAMSCOPE_TRACES to a folder of traces with an expected.json";
    const std::filesystem::path root = *folder;
    const Members files = membersOf(readFile(root / "expected.json", mebibyte));
    ASSERT_FALSE(files.empty());
    for (const auto& [name, expected] : files) {
        const TracePtr trace = openTrace(root / name);
        const std::string figures = statisticsJson(*trace);
        EXPECT_THAT(membersOf(figures), testing::IsSupersetOf(membersOf(expected))) << name;
        EXPECT_EQ(statisticsJson(*readJson(exported(*trace, saveChromeTrace))), figures) << name;
    }
}

} // namespace
} // namespace streamscope

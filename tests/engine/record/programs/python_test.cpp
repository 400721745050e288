// The recorder inside real interpreters, whose own idea of their stacks is the right answer.
#include "recording_fixture.h"

#include "formats/export/chrome_trace.h"
#include "record/python/layout.h"
#include "trace/slicing.h"
#include "trace/stacks.h"

#include "support/program_output.h"

#include <fmt/ranges.h>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;

std::vector<std::string_view> linesOf(std::string_view text)
{
    std::vector<std::string_view> lines = split(text, '\n');
    std::erase(lines, "");
    return lines;
}

/// The parameter is a folder that `packaging/dev pythons` makes, or "system".
class Interpreters : public RecordingFixture, public testing::WithParamInterface<const char*> {
protected:
    void SetUp() override
    {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
        GTEST_SKIP() << "An interpreter must preload the sanitizer: see docs/development.md.";
#endif
        if (!exists(python))
            GTEST_SKIP() << "There is no " << python << ": run packaging/dev pythons";
    }

    TracePtr run(const std::string& name, const std::string& argument = "")
    {
        remove(file);
        const TracePtr trace =
            record(requestFor({python, "-W", "ignore", sourcePath("tests/stand_ins/python_program.py"),
                               programDirectory() / "libfake-cuda.so", name, argument}));
        EXPECT_EQ(trace->outcome().ending, Ending::Complete) << output;
        return trace;
    }

    /// Each call that the program marked has the stack that the program printed.
    void expectStacks(const Trace& trace) const
    {
        std::map<std::int64_t, std::string> recorded;
        for (const SpanId id : trace.spanIds()) {
            const SpanDetail& detail = trace.detail(id);
            if (trace.role(id) != CallRole::Malloc || detail.bytes == Bytes{})
                continue;
            const SourceStack stack = stackOf(trace.catalog(), detail);
            std::string& text = recorded[detail.bytes.count()] = std::to_string(detail.bytes.count());
            for (const SourceFrame& frame : stack.frames)
                text += '\t' + frame.text();
            ASSERT_FALSE(stack.frames.empty()) << text;
            ASSERT_EQ(trace.catalog().string(detail.site), stack.frames.front().text());
        }
        const std::vector<std::string_view> expected = linesOf(output);
        ASSERT_FALSE(expected.empty());
        ASSERT_EQ(recorded.size(), expected.size());
        for (const std::string_view line : expected)
            ASSERT_EQ(recorded[std::stoll(std::string{line})], line);
    }

    void expectStacks(const std::string& name)
    {
        SCOPED_TRACE(name);
        const TracePtr trace = run(name);
        EXPECT_THAT(trace->warnings(), IsEmpty());
        expectStacks(*trace);
    }

    const std::filesystem::path prefix = std::string_view{GetParam()} == "system"
                                             ? "/usr"
                                             : programDirectory().parent_path() / "pythons" / GetParam();
    const std::filesystem::path python = prefix / "bin/python3";
};

class Python : public Interpreters {};
class UnknownPython : public Interpreters {};

TEST_P(Python, EveryCallHasTheUsersFramesAndNoOthers)
{
    for (const char* name : {"plain", "generators", "threads", "deep"})
        expectStacks(name);
}

TEST_P(Python, AWaitAlsoNamesTheCompiledFunctionUnderItsLine)
{
    const TracePtr trace = run("wait");
    const auto ids = trace->spanIds();
    const auto wait =
        std::ranges::find(ids, CallRole::StreamSync, [&](SpanId id) { return trace->role(id); });
    ASSERT_TRUE(wait != ids.end());
    const SourceStack stack = stackOf(trace->catalog(), trace->detail(*wait));
    EXPECT_EQ(stack.frames.at(0).function, "wait");
    EXPECT_THAT(stack.native, testing::StartsWith("readValue(), "));
}

TEST_P(Python, ACallThatCanWaitNamesTheLibraryThatMadeItUnasked)
{
    const TracePtr trace = run("libraries");
    std::map<std::int64_t, std::string> lines;
    for (const SpanId id : trace->spanIds()) {
        const SpanDetail& detail = trace->detail(id);
        if (trace->role(id) != CallRole::Malloc || detail.bytes == Bytes{})
            continue;
        const SourceFrame line = stackOf(trace->catalog(), detail).library.value_or(SourceFrame{});
        lines[detail.bytes.count()] = fmt::format("{}:{}", pathInPackages(line.file), line.line);
    }
    EXPECT_EQ(lines, (decltype(lines){
                         {1, "trainer/loop.py:2"}, {2, "torch/amp/grad_scaler.py:1"}, {3, ":0"}, {4, ":0"}}));
}

TEST_P(Python, AGreenletHasItsOwnStack)
{
    if (prefix == "/usr")
        GTEST_SKIP() << "The system's Python need not have greenlet.";
    expectStacks("greenlets");
}

TEST_P(Python, LinesAreRightInAnyLayoutOfSourceAndNamesInAnyScript)
{
    expectStacks("lines");
    expectStacks("names");
}

TEST_P(Python, CodeAtAFreedAddressIsNotTakenForTheOld)
{
    expectStacks("reuse");
}

TEST_P(Python, AThreadWithoutFramesTakesTheLineOfTheOneThatWaits)
{
    expectStacks("borrowed");
    expectStacks("frameless");
}

TEST_P(Python, WithoutCodeOfTheUsersTheSiteIsOutsideTheFramework)
{
    expectStacks("server");
}

TEST_P(Python, ForksFreedCodeAndAnExitUnderDaemonThreadsDoNoHarm)
{
    expectStacks(*run("churn", "0.3"));
}

TEST_P(Python, SamplesSayWhereAPauseWasAndWhatRan)
{
    const TracePtr trace = run("pauses");
    std::set<std::string> seen;
    for (const SpanId id : trace->spanIds()) {
        if (!isSample(trace->detail(id)))
            continue;
        EXPECT_EQ(trace->lane(id).name, "Python");
        EXPECT_EQ(trace->rows(trace->laneId(id)).size(), 1U);
        const SourceStack stack = stackOf(trace->catalog(), trace->detail(id));
        seen.insert(fmt::format("{}\t{}", nameOf(stack.activity), stack.frames.at(0).line));
    }
    std::vector<std::string_view> expected = linesOf(output);
    ASSERT_EQ(expected.size(), enumNames<HostActivity>.size());
    if (!std::filesystem::exists("/proc/self/syscall"))
        expected.pop_back();
    EXPECT_THAT(seen, testing::IsSupersetOf(expected));
    EXPECT_THAT(trace->catalog().strings(), testing::Not(remark("secret")));
}

TEST_P(Python, StacksAndSamplesSurviveASliceAndAnExport)
{
    const auto stacksIn = [](const Trace& trace) {
        std::multiset<std::string> stacks;
        for (const SpanId id : trace.spanIds()) {
            stacks.insert(fmt::format("{} {} {} {} {}", isSample(trace.detail(id)), trace.lane(id).number,
                                      trace.lane(id).name, trace.name(id),
                                      stackOf(trace.catalog(), trace.detail(id)).text()));
        }
        return stacks;
    };
    const TracePtr trace = run("pauses");
    saveChromeTrace(*trace, folder / "run.json");
    EXPECT_EQ(stacksIn(*openTrace(folder / "run.json")), stacksIn(*trace));
    EXPECT_EQ(stacksIn(*launchedIn(*trace, trace->extent())), stacksIn(*trace));
}

TEST_P(Python, TheLayoutIsThatOfItsHeaders)
{
    const std::string include{
        trimmed(outputOf({python, "-c", "import sysconfig; print(sysconfig.get_path('include'))"}))};
    if (!std::filesystem::exists(include + "/Python.h"))
        GTEST_SKIP() << "It has no headers.";
    outputOf(
        {"gcc", "-w", "-I", include, "-o", folder / "layout", sourcePath("tests/stand_ins/python_layout.c")});
    std::vector<std::string> known;
    for (const PythonLayout& row : pythonLayouts) {
        const std::array fields{row.threadId,    row.threadFrame,      row.cFrameFrame, row.framePrevious,
                                row.frameCode,   row.frameInstruction, row.frameOwner,  row.codeSize,
                                row.codeFile,    row.codeName,         row.codeLines,   row.codeFirstLine,
                                row.codeVersion, row.asciiData,        row.unicodeData, row.isCollecting};
        known.push_back(fmt::format("{} {}", row.minor, fmt::join(fields, " ")));
    }
    EXPECT_THAT(known, testing::Contains(trimmed(outputOf({folder / "layout"}))));
}

TEST_P(UnknownPython, IsRecordedWithoutLinesAndSaysSo)
{
    const TracePtr trace = run("plain");
    EXPECT_THAT(trace->warnings(),
                remark("no Python lines: the recorder does not know this free-threaded build"));
    EXPECT_EQ(
        std::ranges::count(trace->spanIds(), CallRole::Malloc, [&](SpanId id) { return trace->role(id); }),
        std::ssize(linesOf(output)));
    EXPECT_THAT(trace->catalog().strings(), testing::Not(remark("python_program.py:")));
}

std::string nameOfCase(const testing::TestParamInfo<const char*>& version)
{
    std::string name = version.param;
    std::ranges::replace(name, '.', '_');
    return name;
}

INSTANTIATE_TEST_SUITE_P(Real, Python,
                         testing::Values("system", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"),
                         nameOfCase);
INSTANTIATE_TEST_SUITE_P(Real, UnknownPython, testing::Values("3.13t", "3.14t"), nameOfCase);

class NativeSites : public RecordingFixture {};

TEST_F(NativeSites, AWaitHasItsSiteHoweverShortItIs)
{
    const TracePtr trace = record(fake({"short-waits"}));
    int count = 0;
    for (const SpanId id : trace->spanIds()) {
        ASSERT_EQ(trace->catalog().string(trace->detail(id).site),
                  fmt::format("shortWaits(), fake_program.cpp:{}", std::stoi(output) + count++ % 2));
    }
    EXPECT_EQ(count, 2000);
}

TEST_F(NativeSites, AWaitInsideALibraryIsAtTheLineThatCalledIt)
{
    const TracePtr trace = record(fake({"in-library"}));
    EXPECT_EQ(trace->catalog().string(trace->detail(SpanId{0}).site),
              "inLibrary(), fake_program.cpp:" + output);
}

TEST_F(NativeSites, OfARunOfLaunchesOnlyTheFirstAndThoseBesideAPauseHaveOne)
{
    const TracePtr trace = record(fake({"pauses"}));
    std::array<int, 20> withSite{};
    int early = 0;
    for (std::size_t index = 0; const SpanId id : trace->spanIds()) {
        if (trace->role(id) != CallRole::Launch)
            continue;
        (index < 16'400 ? early : withSite.at(index % withSite.size())) +=
            trace->detail(id).site != StringId::Empty ? 1 : 0;
        ++index;
    }
    EXPECT_GE(early, 16'384);
    EXPECT_GE(withSite.front(), 39) << "all but the first follow a pause";
    EXPECT_GT(withSite.back(), 20) << "a busy machine makes pauses of its own";
    EXPECT_LT(withSite.at(10), 20);
}

} // namespace
} // namespace streamscope::test

#include "import_support.h"
#include "support/files.h"
#include "support/random_trace.h"

#include <zstd.h>

#include <random>

namespace streamscope {
namespace {

using namespace std::string_literals;
using namespace test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string a = kernelEvent("a", 7, 1000, 100);
const std::string b = kernelEvent("b", 8, 1050, 100);
const std::string clean = document({a, b});

std::string replaced(std::string_view text, char old, std::string_view with)
{
    return fmt::to_string(fmt::join(split(text, old), with));
}

std::string zstdPacked(std::string_view text)
{
    std::string packed(ZSTD_compressBound(text.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
    return packed;
}

std::string utf16(std::string_view ascii)
{
    std::string wide;
    for (const char c : ascii)
        wide += {c, '\0'};
    return wide;
}

std::string manyKernels(int count)
{
    std::vector<std::string> events;
    events.reserve(count);
    for (int index = 0; index < count; ++index)
        events.push_back(kernelEvent(fmt::format("k{}", index), index % 5, index * 7 + 1, index % 11, index));
    return document(events);
}

TEST(JsonAsSaved, EveryHarmlessFormReadsLikeTheCleanOne)
{
    const std::map<std::string_view, std::string> forms{
        {"BOM and CRLF", "\xEF\xBB\xBF" + replaced(clean, '\n', "\r\n")},
        {"no spaces", replaced(replaced(clean, ' ', ""), '\n', "")},
        {"deep indentation", replaced(clean, ',', ",\n" + std::string(300, ' '))},
        {"spaces before colons", "\n\t" + replaced(clean, ':', " :")},
        {"trailing commas", replaced(replaced(clean, '}', ",}"), ']', ",]")},
        {"a bare array", "[" + a + "," + b + "]"},
        {"one event a line", a + "\n" + b + "\n"},
        {"one event a line, its name first",
         R"({"name": "a", "dur": 100, "ts": 1000, "cat": "kernel", "pid": 0, "tid": 7, "ph": "X"})" +
             ("\n" + b)},
        {"a header with an event's key", document({a, b}, R"("args": ["--epochs", 3],)")},
        {"UTF-16", "\xFF\xFE" + utf16(clean)},
        {"UTF-16 without a mark", utf16(clean)},
        {"gzip", gzipped(clean)},
        {"gzip twice", gzipped(gzipped(clean))},
        {"gzip in members, padded",
         gzipped(clean.substr(0, 50)) + gzipped(clean.substr(50)) + std::string(9, '\0')},
        {"zstd", zstdPacked(clean)},
        {"pzstd", "\x50\x2A\x4D\x18\x04\0\0\0size"s + zstdPacked(clean)},
        {"bare words and missing values",
         document({gpuEvent("kernel", "a", 7, 1000, 100, R"("x": -nan, "y": , "z": inf)"), b})},
        {"look-alikes in arguments",
         document({gpuEvent("kernel", "a", 7, 1000, 100, R"("ts": 1, "x": {"stream": 9, "y": ["}"]})"), b})},
        {"arguments that are no object",
         document({R"({"args": null, "ph": "s"})", R"({"args": {"a": 1}, "ph": "s"})", a, b})},
    };
    for (const auto& [form, text] : forms) {
        const TracePtr trace = readJson(text);
        EXPECT_EQ(spanLines(*trace), spanLines(*readJson(clean))) << form;
        EXPECT_THAT(caveatsOf(*trace), IsEmpty()) << form;
    }
}

TEST(JsonAsSaved, NoLayoutOfMembersChangesAnEvent)
{
    std::mt19937 random{1};
    std::vector<std::string> plain;
    std::vector<std::string> shuffled;
    // Enough layouts to fill the parser's memory of them several times, over several reads of the file.
    for (int index = 1; index < 4000; ++index) {
        std::vector<std::string> members{R"("ph":"X")",
                                         R"("cat":"kernel")",
                                         fmt::format(R"("name":"k{}")", index),
                                         fmt::format(R"("ts":{})", index),
                                         R"("dur":2)",
                                         R"("args":{"stream":3,"grid":[4,1,1]})"};
        plain.push_back(fmt::format("{{{}}}", fmt::join(members, ",")));
        members.push_back(fmt::format(R"("a key that is longer than one block {}":0)", random() % 50));
        std::ranges::shuffle(members, random);
        shuffled.push_back(
            fmt::format("{{{}}}", fmt::join(members, "," + std::string(random() % 3 * 20, ' '))));
    }
    EXPECT_EQ(spanLines(*readJson(document(shuffled))), spanLines(*readJson(document(plain))));
}

TEST(DamagedJson, NamesKeepTheirBackslashesAndLoseOnlyBadBytes)
{
    const TracePtr trace = readJson(document({hostEvent("python_function", R"(C:\users\me\train.py)", 1, 1),
                                              hostEvent("python_function", "x\x01\xFF\n\0y"s, 2, 1), a}));
    EXPECT_THAT(namesIn(trace), ElementsAre(R"(C:\users\me\train.py)", "x\x01\uFFFD\n\0y"s, "a"));
    EXPECT_THAT(caveatsOf(*trace), IsEmpty());
}

TEST(DamagedJson, ABrokenEventCostsOnlyItselfWhereverItStands)
{
    const std::string other = kernelEvent("lost", 9, 1, 1);
    const std::map<std::string_view, std::string> faults{
        {"raw quotes", hostEvent("python_function", "<built-in \"eval\" of\n frame>", 1, 1)},
        {"one raw quote", hostEvent("python_function", "5\" {disk}", 1, 1)},
        {"a path that ends in a backslash", hostEvent("python_function", R"(C:\dir\)", 1, 1)},
        {"a missing brace", other.substr(0, other.size() - 1)},
        {"a missing comma", R"({"ph": "X" "cat": "kernel", "ts": 1})"},
        {"zeros from the disk", other.substr(0, 38) + std::string(40, '\0') + other.substr(38)},
        {"no time", R"({"ph": "X", "cat": "kernel", "dur": 1})"},
        {"a time that is no number", kernelEvent("lost", 9, "null", 1)},
        {"a time beyond reach", kernelEvent("lost", 9, "9e15", 1)},
        {"a negative length", kernelEvent("lost", 9, 5, -1)},
        {"zero times", kernelEvent("lost", 9, 0, 0)},
    };
    for (const auto& [fault, event] : faults) {
        for (const std::string& text :
             {document({event, a, b}), document({a, event, b}), document({a, b, event})}) {
            const TracePtr trace = readJson(text);
            EXPECT_EQ(spanLines(*trace), spanLines(*readJson(clean))) << fault;
            EXPECT_THAT(caveatsOf(*trace), ElementsAre(HasSubstr("1 record was dropped"))) << fault << '\n'
                                                                                           << text;
        }
    }
}

TEST(DamagedJson, BrokenEventsInARowAreEachCounted)
{
    const std::string broken = hostEvent("cpu_op", "a\"b", 1, 1);
    EXPECT_EQ(statisticsOf(*readJson(document({a, broken, broken, broken, b}))).dropped, 3);
}

TEST(DamagedJson, TheHeaderSurvivesDamageBeforeAndAfterIt)
{
    const TracePtr trace = readJson(R"({"INFO": ["a "quoted" word"], "traceEvents": [)" + a + "," +
                                    hostEvent("cpu_op", "\"", 1, 1) + R"(], "baseTimeNanoseconds": 5})");
    EXPECT_EQ(trace->info().clockOrigin, timeAt(1'000'005));
    EXPECT_THAT(caveatsOf(*trace),
                ElementsAre(HasSubstr("not JSON was skipped"), HasSubstr("1 record was dropped")));
    EXPECT_THAT(caveatsOf(*readJson(clean + "Killed")), ElementsAre(HasSubstr("not JSON was skipped")));
}

TEST(DamagedJson, TextAroundAnyFormOfListIsNoCut)
{
    for (const std::string& list : {clean, fmt::format("[{},{}]", a, b), fmt::format("{}\n{}", a, b)}) {
        for (const std::string& text : {"// a note\n" + list, fmt::format("```json\n{}\n```\n", list)}) {
            const TracePtr trace = readJson(text);
            EXPECT_EQ(trace->spanCount(), 2) << text;
            EXPECT_THAT(caveatsOf(*trace), ElementsAre(HasSubstr("not JSON was skipped"))) << text;
        }
        const TracePtr cut = readJson("// a note\n" + list.substr(0, list.find(b) + b.size() / 2));
        EXPECT_EQ(cut->outcome().ending, Ending::Cut) << list;
    }
}

TEST(DamagedJson, FilesThatWereJoinedSaySo)
{
    const TracePtr trace = readJson(gzipped(document({a})) + gzipped(document({b})));
    EXPECT_EQ(trace->spanCount(), 2);
    EXPECT_THAT(caveatsOf(*trace), Contains(HasSubstr("2 traces joined")));
}

TEST(DamagedJson, AFileCutAtAnyByteKeepsItsWholeEvents)
{
    const std::size_t endOfA = clean.find(a) + a.size();
    const std::size_t endOfB = clean.find(b) + b.size();
    for (std::size_t size = 1; size <= clean.rfind('}'); ++size) {
        const std::string cut = clean.substr(0, size);
        if (size < endOfA) {
            EXPECT_THAT([&] { readJson(cut); }, refusedWith("test.json", "cut short")) << cut;
            continue;
        }
        const TracePtr trace = readJson(cut);
        EXPECT_EQ(trace->spanCount(), size < endOfB ? 1 : 2) << cut;
        EXPECT_EQ(statisticsOf(*trace).dropped, size > clean.find(b) && size < endOfB ? 1 : 0) << cut;
        EXPECT_EQ(trace->outcome().ending, Ending::Cut) << cut;
    }
}

TEST(JsonAsSaved, Utf16KeepsEveryCharacterOfALongFile)
{
    constexpr std::size_t faces = 200'000;
    const std::string text = document({gpuEvent("kernel", "@", 7, 1000, 100)});
    std::string wide;
    std::string right;
    for (std::size_t count = 0; count < faces; ++count) {
        wide += "\x3D\xD8\x01\xDEx\0"s;
        right += "😁x";
    }
    const std::size_t at = text.find('@');
    wide = "\xFF\xFE" + utf16(text.substr(0, at)) + wide + utf16(text.substr(at + 1));
    for (const std::string& saved : {wide, gzipped(wide)})
        EXPECT_TRUE(readJson(saved)->name(SpanId{0}) == right);
}

TEST(DamagedJson, ACutOrCorruptArchiveKeepsWhatUnpacks)
{
    const std::string text = manyKernels(4000);
    for (const std::string& packed : {gzipped(text), zstdPacked(text)}) {
        const TracePtr trace = readJson(packed.substr(0, packed.size() * 3 / 4));
        EXPECT_GT(trace->spanCount(), 2000);
        EXPECT_THAT(caveatsOf(*trace), Contains("The compressed file ends early."));
    }
    std::string badChecksum = gzipped(clean);
    ++badChecksum[badChecksum.size() - 6];
    EXPECT_THAT(caveatsOf(*readJson(badChecksum)),
                ElementsAre(HasSubstr("corrupt"), HasSubstr("1 record was dropped")));
}

TEST(ImportLimits, AFilePastOneIsRefusedAndOneWithinItOpens)
{
    const auto withArgument = [](const std::string& value) {
        return document({gpuEvent("kernel", "a", 7, 1, 1, "\"x\": " + value)});
    };
    const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
    EXPECT_EQ(readJson(withArgument(nested(64)))->spanCount(), 1);
    EXPECT_THAT([&] { readJson(withArgument(nested(65))); }, refusedWith("deeper than 64 levels"));
    EXPECT_THAT([] { readJson(std::string(1'000'000, '[')); }, refusedWith("deeper than 64 levels"));

    const std::string longest((mebibyte * 4).size(), 'x');
    EXPECT_EQ(readJson(withArgument('"' + longest + '"'))->spanCount(), 1);
    EXPECT_THAT([&] { readJson(withArgument('"' + longest + "x\"")); },
                refusedWith("string longer than 4 MiB"));

    const LoadControl small{
        .limits = {.unpackedSize = mebibyte * 3, .expansionAllowance = mebibyte, .valueLength = mebibyte}};
    EXPECT_THAT([&] { readJson(withArgument(std::string((mebibyte * 2).size(), '1')), small); },
                refusedWith("value longer than 1 MiB"));
    EXPECT_THAT([&] { readJson(gzipped(clean + std::string((mebibyte * 2).size(), ' ')), small); },
                refusedWith("250 times its size"));
    const std::string large = manyKernels(30'000);
    EXPECT_THAT([&] { readJson(large, small); }, refusedWith("larger than 3 MiB unpacked"));
    EXPECT_THAT([&] { readJson(zstdPacked(large), small); }, refusedWith("larger than 3 MiB unpacked"));
    EXPECT_THAT([] { readJson(gzipped(gzipped(gzipped(gzipped(clean))))); },
                refusedWith("more than 3 times over"));
}

TEST(Loading, ALargeArchiveLosesNoBytesFaultsOrAStop)
{
    const std::string packed = gzipped(manyKernels(40'000));
    EXPECT_EQ(readJson(packed)->spanCount(), 40'000);
    EXPECT_THAT(readJson(packed.substr(0, packed.size() * 9 / 10))->warnings(),
                testing::Contains(HasSubstr("ends early")));
    std::stop_source stop;
    const auto stopHalfWay = [&stop](double fraction) {
        if (fraction > 0.5)
            stop.request_stop();
    };
    EXPECT_THROW(readJson(packed, {stopHalfWay, stop.get_token()}), Cancelled);
}

TEST(Loading, ReportsProgressAndStopsWhenAsked)
{
    const std::string text = manyKernels(10'000);
    std::vector<double> progress;
    readJson(text, {.progress = [&](double fraction) { progress.push_back(fraction); }});
    EXPECT_TRUE(progress.size() > 3 && std::ranges::is_sorted(progress) && progress.front() < 0.5 &&
                progress.back() == 1);

    std::stop_source stop;
    int reports = 0;
    const auto stopAtOnce = [&](double) {
        ++reports;
        stop.request_stop();
    };
    EXPECT_THROW(readJson(text, {stopAtOnce, stop.get_token()}), Cancelled);
    EXPECT_EQ(reports, 1);
}

TEST(DamagedSscope, IsRecognisedWithoutItsHeader)
{
    const TracePtr trace = randomTrace(1, 40'000);
    std::string bytes;
    writeTrace(*trace, [&bytes](std::string_view piece) { bytes += piece; });
    EXPECT_EQ(readTrace("{" + bytes.substr(1), "unnamed")->spanCount(), trace->spanCount());
    EXPECT_EQ(readTrace("a log line\n" + bytes, "unnamed")->spanCount(), trace->spanCount());
    EXPECT_GT(readTrace("[" + bytes.substr(512), "test.sscope")->spanCount(), 35'000);
    std::fill_n(bytes.begin(), bytes.size() / 2, '\0');
    EXPECT_GT(readTrace(bytes, "test.sscope")->spanCount(), 10'000);
    EXPECT_THAT([] { readTrace("hello", "test.sscope"); }, refusedWith("not a trace that Streamscope reads"));
}

TEST(OtherFiles, AreNamedWithTheWayToGetATrace)
{
    const auto refused = [](const std::string& content, const char* name = "file") {
        return [=] { readTrace(content, name); };
    };
    EXPECT_THAT(refused("Processing...\nStart (ns),Duration (ns),CorrId\n"),
                refusedWith("nsys stats", "nsys export --type sqlite"));
    EXPECT_THAT(refused("==1== Profiling result:\n\"Start\";\"Duration\";\"Grid X\"\n"),
                refusedWith("nvprof -o"));
    EXPECT_THAT(refused("<?xml version=\"1.0\"?>\n<session/>"), refusedWith("Visual Profiler session"));
    EXPECT_THAT(refused("\n\x90\x01\x12\x09/host:CPU"), refusedWith("XPlane", "xprof"));
    EXPECT_THAT(refused("\n{\x12", "it's.xplane.pb"),
                refusedWith("XPlane", R"('it'\''s.xplane.pb' > trace.json)"));
    EXPECT_THAT(refused("PK\x03\x04"), refusedWith("archive"));
    EXPECT_THAT(refused(std::string{'\xFD'} + "7zXZ"), refusedWith("archive"));
    for (const char* name : {"trace.json", "report.nsys-rep"})
        EXPECT_THAT(refused("version https://git-lfs.github.com/spec/v1", name), refusedWith("git lfs pull"));
    EXPECT_THAT(refused(R"({"name": "a package"})"), refusedWith("no `traceEvents`"));
    EXPECT_THAT(refused("[1, 2, 3]"), refusedWith("no `traceEvents`"));
    EXPECT_THAT(refused("hello"), refusedWith("not a trace that Streamscope reads"));
    EXPECT_THAT(refused(""), refusedWith("cannot open file: it is empty"));
    const ScratchFolder folder;
    EXPECT_THAT([&] { openTrace(folder / "absent.json"); }, refusedWith("absent.json", "No such file"));
    EXPECT_THAT([&] { openTrace(folder.path()); }, refusedWith("it is a folder"));
}

} // namespace
} // namespace streamscope

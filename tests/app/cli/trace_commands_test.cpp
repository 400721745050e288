#include "formats/native/chunks.h"
#include "formats/native/wire.h"

#include "command_fixture.h"
#include "support/generated_job.h"
#include "support/import_samples.h"

#include <csignal>

namespace streamscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::StartsWith;

const std::string pytorch = sourcePath("tests/fixtures/pytorch.json");

using TraceCommands = CommandTest;

TEST_F(TraceCommands, StatsTakesARangeATimeOrSeveralFiles)
{
    const auto kernels = [](int count) {
        return FieldsAre(0, HasSubstr(fmt::format("\"kernels\": {},", count)), testing::_);
    };
    EXPECT_THAT(streamscope({"stats", pytorch, "--json"}), kernels(2));
    EXPECT_THAT(streamscope({"stats", pytorch, "--json", "--range", "step"}), kernels(2));
    EXPECT_THAT(streamscope({"stats", pytorch, "--json", "--range", "aten::item"}), kernels(0));
    EXPECT_THAT(streamscope({"stats", pytorch, "--json", "--from", "1ms"}), kernels(1));
    EXPECT_THAT(streamscope({"stats", pytorch, "--json", "--to", "500 us"}), kernels(1));
    EXPECT_THAT(streamscope({"stats", pytorch, "--json", "--to", "1000s"}), kernels(2));
    EXPECT_THAT(streamscope({"stats", pytorch, pytorch}), refusal("rank 1 is given twice"));
    writeJob({.ranks = 2, .steps = 1}, folder / "job");
    EXPECT_THAT(streamscope({"stats", "job/rank0.json", "job/rank1.json", "--json"}), kernels(16));
    EXPECT_THAT(streamscope({"stats", pytorch, "--range", "stpe"}), refusal("did you mean 'step'"));
    EXPECT_THAT(streamscope({"stats", pytorch, "--from", "1s"}), refusal("the trace runs from 0 to 2.30 ms"));
}

TEST_F(TraceCommands, StatsByAddsATable)
{
    EXPECT_THAT(streamscope({"stats", pytorch, "--by", "Kernel"}),
                FieldsAre(0, AllOf(HasSubstr("Wall time"), HasSubstr("first<float>")), ""));
    const std::string json = streamscope({"stats", pytorch, "--by", "operator", "--json"}).output;
    EXPECT_TRUE(isStrictJson(json)) << json;
    EXPECT_THAT(json, AllOf(HasSubstr("\"kernels\": 2,"), HasSubstr("\"name\": \"aten::item\"")));
    EXPECT_THAT(streamscope({"stats", pytorch, "--by", "kernels"}), refusal("did you mean 'kernel'"));
}

TEST_F(TraceCommands, TheExtensionChoosesTheFormat)
{
    const std::map<std::string, std::string> beginnings{
        {"a.PNG", "\x89PNG"},      {"a.svg", "<?xml"},
        {"a.pdf", "%PDF"},         {"a.csv", "\xEF\xBB\xBFkind,name,"},
        {"a.json", "{"},           {"a.html", "<!DOCTYPE html>"},
        {"a.sscope", "\x89SSCOPE"}};
    for (const auto& [name, beginning] : beginnings) {
        EXPECT_THAT(streamscope({"export", pytorch, "--title", "<Mine>", "-o", name}), FieldsAre(0, "", ""));
        EXPECT_THAT(content(name), StartsWith(beginning)) << name;
    }
    EXPECT_THAT(content("a.html"),
                AllOf(HasSubstr("<h1>&lt;Mine&gt;</h1>"), HasSubstr("<svg"), HasSubstr("host-sync")));
    const std::string figures = streamscope({"stats", pytorch, "--json"}).output;
    EXPECT_EQ(streamscope({"stats", "a.json", "--json"}).output, figures);
    EXPECT_EQ(streamscope({"stats", "a.sscope", "--json"}).output, figures);
    EXPECT_THAT(streamscope({"export", pytorch, "-o", "a.txt"}), refusal("must end in one of .png"));
}

TEST_F(TraceCommands, ADiskThatFillsLeavesTheEarlierFileAndNoOther)
{
    for (const std::string name : {"a.png", "a.svg", "a.pdf", "a.csv", "a.json", "a.html", "a.sscope"}) {
        ASSERT_EQ(streamscope({"export", "sandbox", "-o", name}).status, 0);
        const std::string earlier = content(name);
        EXPECT_THAT(streamscope({"export", "thrust-streams:par", "-o", name}, "trap '' XFSZ; ulimit -f 1;"),
                    refusal("cannot write " + name));
        EXPECT_TRUE(content(name) == earlier) << name;
        fs::remove(folder / name);
        EXPECT_EQ(std::distance(fs::directory_iterator{folder.path()}, {}), 2) << "the command's two streams";
    }
}

std::string repeated(std::string_view text, std::size_t count)
{
    std::string all;
    while (count-- > 0)
        all += text;
    return all;
}

std::string manyKernels(int count)
{
    std::mt19937 random{1};
    std::string events;
    for (int index = 0; index < count; ++index)
        events += fmt::format(
            R"({}{{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":{},"ts":{}.{},"dur":7.{},"args":{{"stream":{}}}}})",
            index == 0 ? '[' : ',', index % 8, index / 8 * 10, random() % 1000, random() % 1000, index % 8);
    return events + ']';
}

TEST_F(TraceCommands, CtrlCEndsAnExportInOrderAndByItsSignal)
{
    folder.write("t.json", manyKernels(60'000));
    for (const std::string name : {"pipe.sscope", "pipe.json"}) {
        // The pipe holds the export in the middle of its writing.
        const std::string reader =
            fmt::format("mkfifo {0}; {{ head -c 1; kill -INT $$; cat; }} <{0} >/dev/null &", name);
        EXPECT_THAT(streamscope({"export", "t.json", "-o", name}, reader),
                    FieldsAre(128 + SIGINT, "", HasSubstr("stopped, so nothing was written")));
    }
}

TEST_F(TraceCommands, ASignalDuringAnImportLeavesNoTemporaryFolder)
{
    folder.write("r.nsys-rep", "NVIDIA Tegra Profiler Report");
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        folder.write("nsys",
                     fmt::format("#!/bin/sh\necho half >\"$5\"; kill -{} $PPID; exec sleep 60", signal));
        const std::string setUp = "chmod +x nsys; mkdir -p tmp; export PATH=$PWD:$PATH TMPDIR=$PWD/tmp;";
        EXPECT_EQ(streamscope({"stats", "r.nsys-rep"}, setUp).status, 128 + signal);
        EXPECT_TRUE(fs::is_empty(folder / "tmp"));
    }
}

TEST_F(TraceCommands, APictureThatFindsNoMemoryIsAMessage)
{
#ifdef STREAMSCOPE_SANITIZED
    GTEST_SKIP() << "a sanitizer reserves terabytes of addresses";
#endif
    folder.write("t.json", manyKernels(20'000));
    for (const std::string name : {"t.svg", "t.html"}) {
        // Memory runs out while drawing, then while writing out, then not at all.
        int status = 2;
        int mebibytes = 40;
        for (; status == 2 && mebibytes < 1000; mebibytes += mebibytes / 3) {
            status = streamscope({"export", "t.json", "--whole", "--width", "20000", "-o", name},
                                 fmt::format("ulimit -d {};", mebibytes * 1024))
                         .status;
            EXPECT_EQ(fs::exists(folder / name), status == 0) << mebibytes;
        }
        EXPECT_EQ(status, 0) << content(".errors");
        EXPECT_GT(mebibytes, 60) << "no limit was tight";
        EXPECT_THAT(content(name), HasSubstr("</svg>"));
    }
}

TEST_F(TraceCommands, FilesPastEachLimitAreRefusedInLittleMemoryAndTime)
{
#ifdef STREAMSCOPE_SANITIZED
    const std::string caps; // A sanitizer reserves terabytes of addresses.
#else
    const std::string caps = "ulimit -d 262144; ulimit -t 10;";
#endif
    const auto opening = [&](std::string_view bytes) {
        return streamscope({"stats", folder.write("trace", bytes)}, caps);
    };
    const std::string event = R"([{"ph": "X", "name": )";
    const std::string spaces = gzipped(std::string(mebibyte.size(), ' '));
    const std::string letters = gzipped(std::string(mebibyte.size(), 'x'));
    const std::string numbers = gzipped(repeated("1,", mebibyte.size() / 2));

    // A gzip file may have many members, so each of these unpacks to 4 GiB.
    EXPECT_THAT(opening(gzipped("[") + repeated(spaces, 4096)), refusal("250 times its size"));
    EXPECT_THAT(opening(gzipped(event + '"') + repeated(letters, 4096)), refusal("string longer than 4 MiB"));
    EXPECT_THAT(opening(gzipped(event + '[') + repeated(numbers, 4096)), refusal("value longer than 32 MiB"));
    EXPECT_THAT(opening(event + std::string(mebibyte.size(), '[')), refusal("deeper than 64 levels"));
    EXPECT_THAT(
        opening(databaseBytes("nsight.sql", "INSERT INTO StringIds VALUES (99, hex(zeroblob(3000000)))")),
        refusal("string longer than 4 MiB"));

    std::string record;
    wire::Encoder{record}(wire::Tag::Now, std::string((mebibyte * 15).size(), '\0'));
    EXPECT_THAT(opening(nativeHeader() + repeated(packChunk(record), 300)), refusal("1024 times its size"));

    fs::resize_file(folder.write("sparse", "["), (gibibyte * 65).size());
    EXPECT_THAT(streamscope({"stats", "sparse"}, caps), refusal("larger than 64 GiB"));
}

TEST_F(TraceCommands, AReportOrPictureDoesNotGrowWithTheRanks)
{
    for (const int ranks : {20, 80})
        writeJob({.ranks = ranks, .steps = 3, .delay = [](int rank, int) { return rank == 17 ? 9000 : 0; }},
                 folder / std::to_string(ranks));
    for (const std::string ending : {".html", ".svg"}) {
        for (const std::string job : {"20", "80"})
            ASSERT_EQ(streamscope({"export", job, "-o", job + ending}).status, 0);
        EXPECT_LT(content("80" + ending).size(), content("20" + ending).size() * 3 / 2) << ending;
    }
    EXPECT_THAT(content("80.html"), HasSubstr("Rank 17 is late"));
    EXPECT_THAT(content("80.svg"), HasSubstr("78 other ranks"));
}

} // namespace
} // namespace streamscope::test

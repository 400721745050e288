#include "support/errors.h"
#include "support/files.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr std::string_view clean = R"(title = "Mine"
[knobs]
streams = 3
buffer_size = ["1 MiB", 4096]
allocation = "malloc-free"
[[steps]]
do = "kernel"
duration = "250 µs"
streams = [1, 3]
grid = "25%"
)";

Workload read(std::string_view text)
{
    return parseWorkloadFile(text, "my.toml").variant({}).workload;
}

auto reading(std::string text)
{
    return [text = std::move(text)] { read(text); };
}

Workload sandboxWith(const std::vector<std::string>& settings)
{
    return withSettings(resolveWorkload("sandbox"), settings);
}

TEST(WorkloadFile, OfTheFirstVersionKeepsItsMeaning)
{
    const WorkloadFile file = loadWorkloadFile(sourcePath("tests/fixtures/every-step.toml"));
    ASSERT_EQ(file.variants.size(), 3U);
    const Workload& workload = file.variant("threads").workload;
    EXPECT_EQ(workload.knobs.streams, 3);
    EXPECT_THAT(workload.knobs.bufferSizes, ElementsAre(mebibyte, kibibyte * 64));
    EXPECT_EQ(workload.knobs.allocation, Allocation::Caching);
    EXPECT_EQ(workload.knobs.hostMemory, HostMemory::PinnedEachTime);
    EXPECT_EQ(workload.knobs.priority(0), Priority::High);
    EXPECT_EQ(file.variant("pool").workload.knobs.thrustPolicy, ThrustPolicy::ParNosync);
    ASSERT_EQ(workload.steps.size(), 19U);
    EXPECT_EQ(workload.steps.front().when, Phase::Before);
    EXPECT_EQ(workload.steps.back().kind, StepKind::Synchronize);
    const Step& kernel = workload.steps[1];
    EXPECT_EQ(kernel.duration, 20us);
    EXPECT_EQ(kernel.grid.blocks(1000), 100);
    EXPECT_EQ(kernel.sharedMemory, kibibyte * 50);
    EXPECT_TRUE(kernel.firstUse);
    EXPECT_THAT(kernel.streams, ElementsAre(0));
}

TEST(WorkloadFile, ReadsKnobsAndSteps)
{
    const Workload workload = read(clean);
    EXPECT_EQ(workload.title, "Mine");
    EXPECT_EQ(workload.knobs.streams, 3);
    EXPECT_EQ(workload.knobs.allocation, Allocation::MallocFree);
    EXPECT_EQ(workload.knobs.bufferSize(0), mebibyte);
    EXPECT_EQ(workload.knobs.bufferSize(2), Bytes{4096});
    ASSERT_EQ(workload.steps.size(), 1U);
    EXPECT_EQ(workload.steps[0].duration, 250us);
    EXPECT_THAT(workload.steps[0].streams, ElementsAre(0, 2));
    EXPECT_EQ(workload.steps[0].grid.blocks(264), 66);
}

TEST(WorkloadFile, ReadsAFileAsPeopleSaveAndTypeIt)
{
    EXPECT_EQ(read("\xEF\xBB\xBFTitle = \"Mine\"\r\n[Knobs]\r\n  STREAMS = \" 3 \"\r\n"
                   "Buffer-Size = \"1mib , 4 KiB\"\r\nallocation = \"Malloc_Free \"\r\n\r\n[[Steps]]\r\n"
                   "Do = \"Kernel\"\r\nduration = \"0.25ms\"\r\nstreams = \"3, 1\"\r\ngrid = \"25 %\""),
              read(clean));
}

TEST(WorkloadFile, ReadsAMarkedEncodingAndGuessesNoOther)
{
    const std::string latin1 = "\r\ntitle = \"5 \xB5s\"\r[[steps]]\r\ndo = \"kernel\"\r\n";
    std::string little;
    std::string big;
    for (const char c : latin1) {
        little += {c, '\0'};
        big += {'\0', c};
    }
    const auto right = read("title = \"5 µs\"\n[[steps]]\ndo = \"kernel\"\n");
    EXPECT_EQ(read("\xFF\xFE" + little), right);
    EXPECT_EQ(read("\xFE\xFF" + big), right);
    EXPECT_THAT(reading(latin1), refusedWith("my.toml:2:", "not UTF-8"));
    EXPECT_THAT(reading(big), refusedWith("my.toml:1:", "not UTF-8"));
    EXPECT_THAT(reading("\xFF\xFE" + little + "#"), refusedWith("my.toml:5:", "not UTF-8"));
}

TEST(WorkloadFile, NamesTheLineAndKeyOfAFault)
{
    const std::string step = "[[steps]]\ndo = \"kernel\"\n";
    EXPECT_THAT(reading("[knobs]\nstrems = 2\n" + step), refusedWith("my.toml:2:", "'strems'", "'streams'"));
    EXPECT_THAT(reading("[knobs]\n\nstreams = 129\n" + step), refusedWith("my.toml:3: streams:", "128"));
    EXPECT_THAT(reading("[knobs]\nallocation = \"asinc\"\n" + step),
                refusedWith(":2: allocation:", "'async'"));
    EXPECT_THAT(reading("[knobs]\nbuffer_size = 4MiB\n" + step), refusedWith(":2: buffer_size:", "quotes"));
    EXPECT_THAT(reading("[knobs]\nstreams = 2\nStreams = 3\n" + step), refusedWith("twice"));
    EXPECT_THAT(reading("streams = 2\n" + step), refusedWith(":1: streams:", "under knobs"));
    EXPECT_THAT(reading(step + "duraton = \"1 ms\""), refusedWith(":3:", "'duration'"));
    EXPECT_THAT(reading(step + "duration = 5"), refusedWith(":3: duration:"));
    EXPECT_THAT(reading(step + "duration = \"61 s\""), refusedWith(":3: duration:", "60"));
    EXPECT_THAT(reading(step + "api = \"x\""), refusedWith(":3: api:", "a kernel step has no such key"));
    EXPECT_THAT(reading(step + "streams = [9]"), refusedWith("step 1", "stream 9", "streams is 4"));
    EXPECT_THAT(reading("[[steps]]\ndo = \"kernal\""), refusedWith(":2: do:", "'kernel'"));
    EXPECT_THAT(reading("[[steps]]\nrepeat = 2"), refusedWith(":1: do:"));
    EXPECT_THAT(reading("[[steps]]\ndo = \"wait-event\"\nevent = \"e\""), refusedWith("no step records"));
    EXPECT_THAT(reading(""), refusedWith("my.toml:1:", "no steps"));
    EXPECT_THAT(reading("version = 2\nnovelty = 1"), refusedWith("version 2", "newer Streamscope"));
}

TEST(WorkloadFile, AStepThatCannotRunIsNamedByItsOwnLine)
{
    const std::string steps = "[[steps]]\ndo = \"kernel\"\n[[steps]]\ndo = \"memset\"\nstreams = 3\n";
    const std::string variant = "[[variants]]\nname = \"few\"\nknobs = { streams = 2 }\n";
    EXPECT_THAT(reading(steps + "[knobs]\nstreams = 2"), refusedWith("my.toml:3: step 2"));
    EXPECT_THAT(reading(steps + variant), refusedWith("my.toml:3: few: step 2"));
    EXPECT_THAT(reading(steps + variant + "steps = [{ do = \"kernel\", streams = 4 }]"),
                refusedWith("my.toml:9: few: step 1"));
    EXPECT_THAT(reading(steps + "[knobs]\nlaunch = \"graph\"\nallocation = \"pool\""),
                refusedWith("my.toml:6: launch = graph"));
}

TEST(WorkloadFile, AKnobAndItsVariableAreOneKey)
{
    EXPECT_THAT(reading("[knobs]\nmax_connections = 2\nCUDA_DEVICE_MAX_CONNECTIONS = 4"),
                refusedWith("max_connections", "twice"));
}

TEST(WorkloadFile, NamesANoBreakSpace)
{
    EXPECT_THAT(reading("version\u00A0= 1"), refusedWith("my.toml:1:", "no-break space"));
}

TEST(WorkloadFile, RefusesAKeyTooDeepToParse)
{
    const std::vector<std::string_view> parts(300'000, "a");
    EXPECT_THAT(reading(fmt::format("{} = 1", fmt::join(parts, "."))), refusedWith("my.toml:1:", "dots"));
}

TEST(WorkloadFile, VariantsChangeKnobsAndReplaceSteps)
{
    const WorkloadFile file = parseWorkloadFile(std::string{clean} + R"(
[[variants]]
name = "a"
knobs = { streams = 5 }
[[variants]]
name = "b"
steps = [{ do = "memset" }])",
                                                "my.toml");
    EXPECT_EQ(file.variant("A").workload.knobs.streams, 5);
    EXPECT_EQ(file.variant("a").workload.steps, read(clean).steps);
    EXPECT_EQ(file.variant("b").workload.knobs, read(clean).knobs);
    EXPECT_EQ(file.variant("b").workload.steps.at(0).kind, StepKind::Memset);
    EXPECT_EQ(file.variant("b").workload.origin, "my.toml:b");
}

TEST(WorkloadFile, AnyTextSurvivesWriting)
{
    Workload workload = read(clean);
    for (const char* text : {"a \"b\" \\ \n\x01 [[steps]] é", "007", "true", "99999999999999999999"}) {
        workload.title = workload.steps[0].name = text;
        EXPECT_EQ(read(toToml(workload)), workload);
    }
}

TEST(Knobs, EveryChoiceReadsBackAndHasItsHelp)
{
    for (const Knob& knob : allKnobs()) {
        EXPECT_EQ(knob.choices.size(), knob.choiceHelp.size()) << knob.key;
        for (const std::string_view choice : knob.choices) {
            Knobs knobs;
            setKnob(knobs, knob.key, choice);
            EXPECT_EQ(knob.get(knobs), choice);
        }
    }
}

TEST(Knobs, AreSetFromTheCommandLine)
{
    const Knobs knobs =
        sandboxWith({"buffer_size=40 MB", "iterations=until-stopped", "CUDA_LAUNCH_BLOCKING=1"}).knobs;
    EXPECT_EQ(knobs.bufferSize(3), Bytes{40'000'000});
    EXPECT_FALSE(knobs.iterations);
    EXPECT_THAT(knobs.environment(), testing::Contains(Setting{"CUDA_LAUNCH_BLOCKING", "1"}));
    EXPECT_THAT([] { sandboxWith({"streams"}); }, refusedWith("KEY=VALUE"));
    EXPECT_THAT([] { sandboxWith({"buffer_size=0"}); }, refusedWith("buffer_size"));
    EXPECT_THAT([] { sandboxWith({"launch=graph", "allocation=async"}); }, refusedWith("preallocated"));
    EXPECT_THAT([] { sandboxWith({"iterations=until stopped", "allocation=malloc"}); }, refusedWith("Live"));
}

TEST(Knobs, ACommaInsideASizeIsNotTakenForAList)
{
    for (const std::string size : {"4,096 KiB", "4,194,304", "4,5 MiB", "1 MiB, 16,384"})
        EXPECT_THAT([&] { sandboxWith({"buffer_size=" + size}); }, refusedWith(size, "one size or a list"));
    const auto sizes = [](const std::string& list) {
        return sandboxWith({"buffer_size=" + list}).knobs.bufferSizes;
    };
    EXPECT_THAT(sizes("4096,8192"), ElementsAre(kibibyte * 4, kibibyte * 8));
    EXPECT_THAT(sizes("1K,2K"), ElementsAre(kibibyte, kibibyte * 2));
    EXPECT_THAT(sizes("512, 256"), ElementsAre(Bytes{512}, Bytes{256}));
    EXPECT_THAT(read("knobs.buffer_size = [512,256]\nsteps = [{ do = \"memset\" }]").knobs.bufferSizes,
                ElementsAre(Bytes{512}, Bytes{256}));
}

TEST(Knobs, OnlyThoseThatMatterAreNotable)
{
    EXPECT_THAT(notableSettings(sandboxWith({"thrust_policy=par_nosync", "host_threads=2"})),
                ElementsAre(Setting{"streams", "4"}, Setting{"buffer_size", "4 MiB"},
                            Setting{"iterations", "8"}, Setting{"allocation", "preallocated"},
                            Setting{"host_threads", "2"}));
}

TEST(Lessons, EveryVariantHasItsTextAndReadsBackFromItsOwnFile)
{
    EXPECT_EQ(lessons().front().id, "sandbox");
    for (const WorkloadFile& lesson : lessons()) {
        EXPECT_FALSE(lesson.text.empty()) << lesson.id;
        for (const Variant& variant : lesson.variants) {
            EXPECT_FALSE(variant.summary.empty()) << variant.workload.origin;
            Workload again = read(toToml(variant.workload));
            again.origin = lesson.id + ":" + variant.name;
            EXPECT_EQ(again, variant.workload) << again.origin;
        }
    }
}

TEST(Lessons, ArgumentsNameLessonsOrFiles)
{
    EXPECT_EQ(resolveWorkload("malloc-free").origin, "malloc-free:malloc-only");
    EXPECT_EQ(resolveWorkload("Thrust_Streams:PAR_NOSYNC").origin, "thrust-streams:par-nosync");
    EXPECT_THAT([] { resolveWorkload("sandbx"); }, refusedWith("lesson", "'sandbox'"));
    EXPECT_THAT([] { resolveWorkload("sandbox:pol"); }, refusedWith("variant", "'pool'"));
    EXPECT_THAT([] { resolveWorkload("absent.toml"); }, refusedWith("absent.toml", "No such file"));

    const ScratchFolder folder;
    const std::string odd = folder.write("10:30.toml", clean).string();
    EXPECT_EQ(resolveWorkload(odd).title, "Mine");
    EXPECT_EQ(resolveTracePath(odd), odd);
    EXPECT_EQ(resolveTracePath("sandbox"), lessonTracePath("sandbox", "preallocated"));
}

} // namespace
} // namespace streamscope::test

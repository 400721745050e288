#include "workload/cuda_source.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

#include <gmock/gmock.h>

namespace streamscope {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> linesAddedBy(std::string_view lesson, const std::string& setting)
{
    const Workload workload = resolveWorkload(lesson);
    const std::string before = cudaSource(workload);
    const std::string after = cudaSource(withSettings(workload, {&setting, 1}));
    std::vector<std::string> added;
    for (const std::string_view line : split(after, '\n')) {
        if (!contains(before, trimmed(line)))
            added.emplace_back(trimmed(line));
    }
    return added;
}

TEST(EmittedSource, ChangesOnlyTheLinesThatAKnobStandsFor)
{
    EXPECT_THAT(linesAddedBy("sandbox:malloc-free", "allocation=async"),
                ElementsAre("CHECK(cudaMallocAsync(&buffer[s], bytes(s), stream[s]));",
                            "CHECK(cudaFreeAsync(buffer[s], stream[s]));"));
    EXPECT_THAT(linesAddedBy("sandbox", "streams=9"), ElementsAre("constexpr int streamCount = 9;"));
    EXPECT_THAT(linesAddedBy("sandbox", "buffer_size=40 MB,2GiB"),
                ElementsAre(HasSubstr("s == 0 ? 40'000'000 : 2048ULL << 20")));
    EXPECT_THAT(linesAddedBy("thrust-streams", "thrust_policy=par_nosync"),
                ElementsAre(HasSubstr("par_nosync.on(stream[s])")));
}

TEST(EmittedSource, MakesAnIterationsGraphInTheLoopOrBeforeIt)
{
    const auto loopOf = [](std::string_view lesson) {
        const std::string source = cudaSource(resolveWorkload(lesson));
        const std::size_t start = source.find("void issue(");
        return source.substr(start, source.find("\n}", start) - start);
    };
    EXPECT_THAT(loopOf("repeated-setup:each-time"),
                testing::ContainsRegex("makeGraph.*cudaGraphLaunch.*cudaGraphExecDestroy"));
    EXPECT_THAT(loopOf("repeated-setup:kept"),
                AllOf(HasSubstr("cudaGraphLaunch"), Not(HasSubstr("makeGraph")), Not(HasSubstr("Destroy"))));
    EXPECT_THAT(cudaSource(resolveWorkload("repeated-setup:kept")),
                testing::ContainsRegex("BeginCapture.*<<<.*EndCapture.*Instantiate.*void run.*makeGraph"));
}

TEST(EmittedSource, HoldsNothingThatTheWorkloadDoesNotUse)
{
    EXPECT_THAT(cudaSource(resolveWorkload("host-sync")),
                AllOf(Not(HasSubstr("thrust")), Not(HasSubstr("buffer")), Not(HasSubstr("<thread>"))));
}

TEST(EmittedSource, KeepsAUsersNamesOutOfTheCode)
{
    const std::string source = cudaSource(
        {.title = "two\nlines\\", .steps = {{.name = "2 */ exit(1); é"}, {.name = "cuda launch"}}});
    EXPECT_THAT(source, testing::StartsWith("// \"two lines\\\", "));
    EXPECT_THAT(source,
                AllOf(HasSubstr("__global__ void exit1Kernel("), HasSubstr("void mycudaLaunchKernel(")));
}

TEST(EmittedSource, GivesEachNameAKernelOfItsOwn)
{
    Workload workload;
    for (const char* name : {"1 a", "2 a", "A", "α", "β", "1 a"})
        workload.steps.push_back({.name = name});
    std::vector<std::string> launched;
    const std::string source = cudaSource(workload);
    for (const std::string_view line : split(source, '\n')) {
        if (contains(line, "<<<"))
            launched.emplace_back(trimmed(line.substr(0, line.find('<'))));
    }
    EXPECT_THAT(launched, ElementsAre("aKernel", "aKernel2", "aKernel3", "myKernel", "myKernel2", "aKernel"));
    for (const std::string& function : launched)
        EXPECT_THAT(source, HasSubstr("__global__ void " + function + "("));
}

TEST(EmittedSource, DeclaresAnEventThatHasNoName)
{
    EXPECT_THAT(cudaSource({.steps = {{.kind = StepKind::RecordEvent}}}),
                AllOf(HasSubstr("cudaEvent_t myEvent;"), HasSubstr("cudaEventRecord(myEvent,")));
}

} // namespace
} // namespace streamscope

#include "base/installation.h"
#include "formats/trace_file.h"
#include "lab/blocking_lab.h"
#include "protocol/doctor.h"
#include "trace/statistics.h"
#include "workload/lessons.h"

#include "support/files.h"

#include <gmock/gmock.h>

#include <future>

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class LabWorker : public testing::Test {
public:
    LabWorker() { setenv("STREAMSCOPE_ENGINE", (programDirectory() / "replay-worker").c_str(), 1); }
    ~LabWorker() override { unsetenv("STREAMSCOPE_ENGINE"); }
};

RunRequest replayOf(std::string_view lesson, const std::string& fault = "none")
{
    return {.workload = resolveWorkload(lesson),
            .backend = Backend::Gpu,
            .launcher = {.environment = {{"REPLAY_FAULT", fault}}}};
}

TEST_F(LabWorker, DeliversEveryRecordingAsItsFileHasIt)
{
    BlockingLab lab;
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants) {
            SCOPED_TRACE(variant.workload.origin);
            const TracePtr file = openTrace(lessonTracePath(lesson.id, variant.name));
            EXPECT_EQ(file->info().source, Source::Gpu);
            EXPECT_THAT(caveatsOf(*file), testing::IsEmpty());
            const Workload recorded =
                parseWorkloadFile(file->info().workload, "recorded").variant({}).workload;
            EXPECT_TRUE(recorded.knobs == variant.workload.knobs && recorded.steps == variant.workload.steps)
                << "the lesson has changed since it was recorded";
            const TracePtr piped = lab.measure(replayOf(variant.workload.origin));
            // Some variants of different lessons are the same workload, and the worker plays the first.
            const TracePtr played = openTrace(resolveTracePath(piped->info().origin));
            EXPECT_EQ(piped->spanCount(), played->spanCount());
            EXPECT_EQ(statisticsOf(*piped).gpuWork, statisticsOf(*played).gpuWork);
        }
    }
}

TEST_F(LabWorker, ThatFailsCostsOnlyItsRequest)
{
    BlockingLab lab;
    for (const auto& [fault, message, ending] : {std::tuple{"killed", "killed by signal 9", Ending::Cut},
                                                 {"wrong-result", "Wrong result", Ending::Failed}}) {
        const auto [trace, end] = lab.run(replayOf("sandbox", fault));
        EXPECT_THAT(end.failure, HasSubstr(message));
        EXPECT_FALSE(end.gpuUnavailable);
        ASSERT_NE(trace, nullptr);
        EXPECT_GT(trace->spanCount(), 0U);
        EXPECT_EQ(trace->outcome().ending, ending);
        EXPECT_EQ(lab.measure(replayOf("sandbox"))->outcome().ending, Ending::Complete);
    }
}

TEST_F(LabWorker, ThatHangsIsEnded)
{
    std::promise<RunEnd> ended;
    Lab lab{{[](const TracePtr&) {}, [&](const RunEnd& end) { ended.set_value(end); }}, 500ms};
    lab.start(replayOf("sandbox", "hung"));
    EXPECT_THAT(ended.get_future().get().failure, HasSubstr("hung"));
}

TEST_F(LabWorker, StopsWhetherItListensOrNot)
{
    for (const char* fault : {"none", "hung"}) {
        std::promise<RunEnd> ended;
        std::atomic<bool> seen = false;
        Lab lab{{[&](const TracePtr& trace) {
                     seen = seen || trace->spanCount() > 0;
                     seen.notify_all();
                 },
                 [&](const RunEnd& end) { ended.set_value(end); }}};
        RunRequest request = replayOf("sandbox", fault);
        request.repeat = request.watched = true;
        lab.start(request);
        seen.wait(false);
        lab.stop();
        EXPECT_EQ(ended.get_future().get().failure, "");
    }
}

TEST_F(LabWorker, WithoutAGpuSaysSo)
{
    const RunRequest request = replayOf("sandbox", "no-gpu");
    const RunEnd end = BlockingLab{}.run(request).end;
    EXPECT_TRUE(end.gpuUnavailable);
    EXPECT_THAT(end.failure, HasSubstr("no GPU"));
    EXPECT_EQ(diagnose(request.launcher).obstacle(), "The driver sees no GPU. Check nvidia-smi.");
}

TEST_F(LabWorker, ALauncherThatIsStillWaitingMayTidyUp)
{
    const test::ScratchFolder folder;
    RunRequest request = replayOf("sandbox");
    request.launcher.command = joinCommand(std::vector<std::string>{
        "sh", "-c", R"(trap ': >"$0"; kill $!; exit' TERM; sleep 60 & echo queued; wait)",
        folder / "cancelled"});
    {
        std::promise<void> queued;
        Lab lab{
            {[](const TracePtr&) {}, [](const RunEnd&) {}, [&](std::string_view) { queued.set_value(); }}};
        lab.start(request);
        queued.get_future().wait();
    }
    EXPECT_TRUE(std::filesystem::exists(folder / "cancelled"));
}

TEST_F(LabWorker, BehindALauncherMayTakeItsTime)
{
    RunRequest request = replayOf("sandbox");
    request.launcher.command = "sh -c 'echo job 7 queued >&2; sleep 1; echo cancelled; exit 1'";
    std::string chatter;
    std::promise<RunEnd> ended;
    Lab lab{{[](const TracePtr&) {}, [&](const RunEnd& end) { ended.set_value(end); },
             [&](std::string_view text) { chatter += text; }},
            100ms};
    lab.start(request);
    EXPECT_THAT(ended.get_future().get().failure,
                testing::AllOf(HasSubstr("exited with status 1"), HasSubstr("cancelled")));
    EXPECT_THAT(chatter, HasSubstr("job 7 queued"));
}

} // namespace
} // namespace streamscope

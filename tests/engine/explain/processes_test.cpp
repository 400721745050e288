#include "engine/explain/stalls.h"
#include "trace/trace_copy.h"

// Every script counts its threads, streams, events and correlations from 1, so all of those collide here.
namespace streamscope::test {
namespace {

struct Member {
    TracePtr trace;
    unsigned gpu = 0;
    Duration start{};
};

constexpr ProcessId processNumber(std::size_t place)
{
    return static_cast<ProcessId>(500 + place);
}

/// One trace of all these processes. It has the first one's environment.
TracePtr jobOf(const std::vector<Member>& members)
{
    TraceBuilder builder;
    TraceInfo info = members.front().trace->info();
    info.devices.push_back(info.devices.front());
    info.devices.back().id = DeviceId{1};
    builder.setInfo(info);
    for (std::size_t place = 0; place < members.size(); ++place) {
        const DeviceId gpu{members[place].gpu};
        const auto revise = [&](Lane& lane) {
            lane.process = processNumber(place);
            lane.device = lane.isStream() ? gpu : lane.device;
        };
        copyTimedRecords(*members[place].trace, builder, members[place].start, revise,
                         [gpu](DeviceId) { return gpu; });
    }
    return std::move(builder).finish();
}

/// Kernels back to back in one stream, for about `length`.
TracePtr steadyWork(Duration length, int kernels = 4)
{
    HostScript host;
    for (int turn = 0; turn < kernels; ++turn)
        host.run(1, length / 1us / kernels, "bystander");
    return host.finish();
}

TracePtr waitingIn(std::string_view call)
{
    HostScript host;
    alternate(host, [&](int) { host.waitForAll(call); });
    return host.finish();
}

/// Whatever a span is said to have waited for is of its own process.
void expectNoWaitCrossesProcesses(const Analysis& analysis)
{
    const Trace& trace = *analysis.trace();
    for (const SpanId id : trace.spanIds()) {
        const Lateness answer = analysis.whyLate(id);
        for (const SpanId other : {answer.heldBy, answer.behind}) {
            ASSERT_TRUE(other == SpanId::None || trace.lane(other).process == trace.lane(id).process)
                << trace.name(id) << ": " << answer.sentence;
        }
    }
}

void expectOnlyNames(ProcessId process, const Analysis& analysis)
{
    for (const Finding& finding : analysis.explanation().findings) {
        EXPECT_THAT(finding.title + finding.summary, testing::Not(HasSubstr("bystander")));
        for (const SpanId span : finding.evidence)
            ASSERT_EQ(analysis.trace()->lane(span).process, process);
    }
    for (const SpanId span : analysis.criticalPath())
        ASSERT_EQ(analysis.trace()->lane(span).process, process);
}

class EachStall : public StallTest {
protected:
    const Stall& stall = *GetParam();
    const Gain gain = stall.cause == Cause::GpuFull ? Gain::Unpredicted : Gain::Alone;
};

TEST_P(EachStall, InTwoProcessesWithAGpuEachCostsWhatItDoesInOne)
{
    const Analysis analysis{jobOf({{stall.stalled(), 0}, {stall.stalled(), 1, 3us}})};
    ASSERT_THAT(analysis.explanation(), findsOnly(stall.cause, stall.gain(), gain));
    // The later process's allocation before its first launch reaches into the wall time.
    const std::size_t alone = explain(stall.stalled()).findings.at(0).count;
    if (stall.cause == Cause::ExposedCommunication) {
        EXPECT_EQ(analysis.explanation().findings[0].count, alone)
            << "they are a job, which counts for each rank";
        return;
    }
    EXPECT_THAT(analysis.explanation().findings[0].count, testing::AnyOf(2 * alone, 2 * alone + 1));
    expectNoWaitCrossesProcesses(analysis);
}

TEST_P(EachStall, BesideACleanProcessNamesOnlyItsOwnWork)
{
    const TracePtr clean = steadyWork(stall.cured()->wall().length() / 2);
    for (const unsigned gpu : {1U, 0U}) {
        // A GPU that is full has no room for the other process either.
        if (gpu == 0 && stall.cause == Cause::GpuFull)
            continue;
        SCOPED_TRACE(gpu == 0 ? "on one GPU" : "on two GPUs");
        const TracePtr stalled = stall.stalled();
        const Analysis analysis{jobOf({{stalled, 0}, {clean, gpu, stalled->wall().start - timeAt(0)}})};
        EXPECT_THAT(analysis.explanation(), findsOnly(stall.cause, stall.gain(), gain));
        expectOnlyNames(processNumber(0), analysis);
        expectNoWaitCrossesProcesses(analysis);
    }
}

TEST_P(EachStall, CuredInBothProcessesHasNoFinding)
{
    EXPECT_THAT(explain(jobOf({{stall.cured(), 0}, {stall.cured(), 1, 3us}})), findsNothing());
}

INSTANTIATE_TEST_SUITE_P(Processes, EachStall, testing::ValuesIn(Stall::all()), nameOfStall);

TEST(Processes, TheStalledOneMayComeSecond)
{
    const Analysis analysis{jobOf({{steadyWork(5ms), 0}, {waitingIn("cudaFree"), 1}})};
    EXPECT_THAT(analysis.explanation(), findsOnly(Cause::DeviceFree, 6ms));
    expectOnlyNames(processNumber(1), analysis);
}

TEST(Processes, AFixGainsOnlyUntilAnotherProcessIsTheLastToEnd)
{
    const TracePtr stalled = waitingIn("cudaDeviceSynchronize");
    EXPECT_THAT(explain(jobOf({{stalled, 0}, {steadyWork(10ms), 1}})), findsOnly(Cause::HostSync, 2ms));
    EXPECT_THAT(explain(jobOf({{stalled, 0}, {steadyWork(13ms), 1}})), findsNothing());
}

TEST(Processes, DifferentStallsOfEqualLengthNeedBothFixes)
{
    const Explanation explanation =
        explain(jobOf({{waitingIn("cudaDeviceSynchronize"), 0}, {waitingIn("cudaFree"), 1}}));
    EXPECT_THAT(explanation,
                testing::AnyOf(
                    findsOnly({{Cause::HostSync, 3ms, Gain::Joint}, {Cause::DeviceFree, 3ms, Gain::Joint}}),
                    findsOnly({{Cause::DeviceFree, 3ms, Gain::Joint}, {Cause::HostSync, 3ms, Gain::Joint}})));
    EXPECT_THAT(explanation.predictedWallWithAll, isAbout(6ms));
}

TEST(Processes, ADeviceWideWaitLeavesOutTheOtherProcessOnItsGpu)
{
    for (const auto& [call, cause] :
         {std::pair{"cudaDeviceSynchronize", Cause::HostSync}, {"cudaFree", Cause::DeviceFree}}) {
        // The other's one kernel runs through the first two waits.
        const Analysis analysis{jobOf({{steadyWork(5ms, 1), 0}, {waitingIn(call), 0, 50us}})};
        EXPECT_THAT(analysis.explanation(), findsOnly(cause, 6ms));
        expectOnlyNames(processNumber(1), analysis);
        expectNoWaitCrossesProcesses(analysis);
    }
}

TEST(Processes, ACallThatReturnsAsAnothersKernelEndsDidNotWaitForIt)
{
    HostScript host;
    host.run(1, 100);
    const SpanId slow = host.callUntil(4010, "cudaSomethingNew");
    host.run(1, 4000);
    const Analysis analysis{jobOf({{host.finish(), 0}, {steadyWork(4ms, 1), 0}})};
    ASSERT_THAT(analysis.explanation(), findsOnly(Cause::BlockingCall, 3900us));
    EXPECT_THAT(analysis.explanation().findings[0].title, HasSubstr("is slow"));
    EXPECT_EQ(analysis.whyLate(slow).heldBy, SpanId::None);
    expectNoWaitCrossesProcesses(analysis);
}

TEST(Processes, APauseThatEndsAsAnothersWaitReturnsIsNoHandOff)
{
    HostScript host;
    for (int turn = 0; turn < 6; ++turn) {
        host.run(1, 100);
        host.pause(2006);
    }
    HostScript other;
    for (int turn = 0; turn < 2; ++turn) {
        other.run(1, 2000, "bystander");
        other.synchronize(1);
    }
    const Analysis analysis{jobOf({{host.finish(), 0, 20us}, {other.finish(), 0}})};
    // Without its pauses the first process ends before the other's 4 ms.
    EXPECT_THAT(analysis.explanation(), findsOnly(Cause::HostBusy, analysis.explanation().wall - 4020us));
    expectOnlyNames(processNumber(0), analysis);
    expectNoWaitCrossesProcesses(analysis);
}

TEST(Processes, ADefaultStreamFencesOnlyItsOwnProcess)
{
    const auto inOneStream = [](StreamFlavour flavour) {
        HostScript host;
        host.setFlavour(1, flavour);
        for (int turn = 0; turn < 4; ++turn)
            host.run(1, 2000);
        return host.finish();
    };
    const TracePtr legacy = inOneStream(StreamFlavour::LegacyDefault);
    const Analysis analysis{
        jobOf({{legacy, 0}, {inOneStream(StreamFlavour::Blocking), 0, 2us}, {legacy, 0, 4us}})};
    EXPECT_THAT(analysis.explanation(), findsNothing());
    EXPECT_THAT(analysis.predictWall({}), isAbout(8ms));
    expectNoWaitCrossesProcesses(analysis);
}

} // namespace
} // namespace streamscope::test

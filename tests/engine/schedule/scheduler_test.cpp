#include "program_sketch.h"
#include "schedule/scheduler.h"
#include "support/trace_sketch.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

class Scheduling : public testing::Test, public ProgramSketch {
protected:
    Schedule run() const { return schedule(program, Time{}); }
};

TEST_F(Scheduling, KernelsThatFitRunSideBySide)
{
    kernel(stream(), 100us, 4);
    kernel(stream(), 100us, 4);
    EXPECT_THAT(run().work, testing::Each(micros(0, 100)));
}

TEST_F(Scheduling, AKernelTakesTheRoomThatIsLeftAndThenTheRest)
{
    kernel(stream(), 100us, 6);
    const WorkIndex crowded = kernel(stream(), 100us, 8);
    const WorkIndex last = kernel(stream(), 10us, 8);
    EXPECT_EQ(run().work[crowded], micros(0, 200));
    EXPECT_EQ(run().work[last], micros(100, 140));
}

TEST_F(Scheduling, SharedMemoryFillsAGpuThatHasThreadsToSpare)
{
    const LaunchShape hungry{.block = {32, 1, 1}, .sharedMemory = kibibyte * 200};
    kernel(stream(), 100us, 4, hungry);
    const WorkIndex second = kernel(stream(), 100us, 1, hungry);
    EXPECT_EQ(run().work[second], micros(100, 200));
    EXPECT_EQ(program.footprints[0].limit, Limit::SharedMemory);
}

TEST_F(Scheduling, WhatFullSmsHaveLeftTakesSmallBlocksButAddsUpToNoLargeOne)
{
    const LaunchShape hungry{.block = {64, 1, 1}, .sharedMemory = kibibyte * 48};
    kernel(stream(), 100us, 16, hungry);
    const WorkIndex small = kernel(stream(), 300us, 4, {.block = {64, 1, 1}});
    const WorkIndex large = kernel(stream(), 100us, 16, hungry);
    EXPECT_EQ(run().work[small], micros(0, 300));
    EXPECT_EQ(run().work[large], micros(100, 200));
}

TEST_F(Scheduling, AnUrgentKernelGetsInAfterOneWave)
{
    kernel(stream(), 1000us, 80);
    const StreamSlot urgent = stream(StreamFlavour::NonBlocking, -1);
    call({.gap = 50us});
    const WorkIndex cutsIn = kernel(urgent, 100us, 8);
    EXPECT_EQ(run().work[cutsIn], micros(100, 200));
    EXPECT_EQ(run().end, Time{1100us});

    program.streams[urgent].priority = 0;
    EXPECT_EQ(run().work[cutsIn], micros(1000, 1100));
}

TEST_F(Scheduling, CopiesSlowEachOtherOnlyWhileTheyRunBothWays)
{
    const std::uint32_t toDevice = program.addBus(2, 4);
    const WorkIndex in = copy(stream(), 100us, toDevice);
    call({.gap = 20us});
    const WorkIndex out = copy(stream(), 10us, toDevice + 1);
    const WorkIndex queued = copy(stream(), 10us, toDevice);
    const Schedule times = run();
    EXPECT_EQ(times.work[out], micros(20, 60));
    EXPECT_EQ(times.work[in], micros(0, 120));
    EXPECT_EQ(times.work[queued], micros(120, 130));
}

TEST_F(Scheduling, ReadyWorkStandsBehindUnreadyWorkInItsHardwareQueue)
{
    program.queueCount = 1;
    const StreamSlot first = stream();
    issue({.duration = 100us, .stream = first, .queue = 0});
    issue({.duration = 100us, .stream = first, .queue = 0});
    const WorkIndex behind = issue({.duration = 100us, .stream = stream(), .queue = 0});
    EXPECT_EQ(run().work[behind], micros(100, 200));
}

TEST_F(Scheduling, ALaunchBlocksOnAFullQueue)
{
    program.launchQueueDepth = 2;
    const StreamSlot only = stream();
    for (int count = 0; count < 4; ++count)
        kernel(only, 100us);
    EXPECT_THAT(run().commands,
                testing::ElementsAre(micros(0, 0), micros(0, 0), micros(0, 100), micros(100, 200)));
}

TEST_F(Scheduling, AThreadWaitsForAHandOff)
{
    const StreamSlot produced = stream();
    kernel(produced, 100us);
    const CommandIndex wait = call({.stream = produced, .await = Await::Stream});
    thread = 1;
    call({.handOff = 5us, .handedBy = wait});
    const WorkIndex consumer = kernel(stream(), 10us);
    EXPECT_EQ(run().work[consumer], micros(105, 115));
}

TEST(Occupancy, MatchesCudasCalculatorForAnH100)
{
    const DeviceInfo h100 = withArchitectureLimits({.computeMajor = 9, .smCount = 132});
    const auto perSm = [&](std::uint32_t threads, std::uint32_t registers, Bytes shared) {
        const Footprint footprint = *footprintOf({{}, {threads, 1, 1}, registers, shared}, h100);
        return std::pair{footprint.blocksThatFit / 132, footprint.limit};
    };
    EXPECT_THAT(perSm(32, 16, {}), testing::Pair(32, Limit::Blocks));
    EXPECT_THAT(perSm(1024, 16, {}), testing::Pair(2, Limit::Threads));
    EXPECT_THAT(perSm(256, 65, {}), testing::Pair(3, Limit::Registers));
    EXPECT_THAT(perSm(64, 16, kibibyte * 48), testing::Pair(4, Limit::SharedMemory));
    EXPECT_FALSE(footprintOf({.block = {256, 1, 1}}, DeviceInfo{}));
}

} // namespace
} // namespace streamscope::test

#include "support/random_workload.h"

#include "workload/step_keys.h"

#include <fmt/format.h>

#include <random>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

/// The standard fixes what mt19937 yields, but not what its distributions make of that.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : m_engine(seed) {}

    int between(int least, int most) { return least + static_cast<int>(m_engine() % (most - least + 1)); }
    bool oneIn(int sides) { return between(1, sides) == 1; }

    /// A repeated choice is the likelier for it.
    template <typename Value>
    Value pick(std::initializer_list<Value> choices)
    {
        return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
    }

    /// From `least` to `least * 2^doublings`, about evenly on a logarithmic scale.
    std::int64_t scaled(std::int64_t least, int doublings)
    {
        const std::int64_t base = least << between(0, doublings - 1);
        return base * between(8, 15) / 8;
    }

private:
    std::mt19937_64 m_engine;
};

Knobs randomKnobs(Dice& dice)
{
    Knobs knobs;
    knobs.streams = dice.pick({1, 2, 2, 3, 4, 4, 4, 6, 8, 12, 16});
    knobs.iterations = dice.pick({2, 3, 4, 6, 8, 12, 20, 50});
    knobs.hostThreads = dice.oneIn(6) ? dice.between(2, 4) : 1;
    knobs.streamKind = dice.oneIn(6) ? dice.pick({StreamKind::Default, StreamKind::PerThread})
                                     : dice.pick({StreamKind::Blocking, StreamKind::NonBlocking});
    knobs.issueOrder = dice.pick(
        {IssueOrder::RoundRobin, IssueOrder::RoundRobin, IssueOrder::StreamByStream, IssueOrder::StepByStep});
    knobs.bufferSizes = {kibibyte * dice.scaled(16, 11)};
    if (dice.oneIn(5) && knobs.streams > 1)
        knobs.bufferSizes.push_back(kibibyte * dice.scaled(16, 11));
    if (dice.oneIn(2))
        knobs.allocation = static_cast<Allocation>(dice.between(1, 5));
    if (dice.oneIn(3))
        knobs.hostMemory =
            dice.pick({HostMemory::Pageable, HostMemory::Pageable, HostMemory::PinnedEachTime});
    if (dice.oneIn(3))
        knobs.synchronize = static_cast<HostSync>(dice.between(1, 4));
    knobs.thrustPolicy = dice.pick({ThrustPolicy::Par, ThrustPolicy::ParNosync});
    knobs.thrustScratch = static_cast<ThrustScratch>(dice.between(0, 2));
    if (dice.oneIn(8))
        knobs.priorities = {Priority::Normal, Priority::High, Priority::Normal};
    if (dice.oneIn(10))
        knobs.maxConnections = dice.pick({1, 2, 4, 32});
    knobs.launchBlocking = dice.oneIn(25);
    knobs.launch = dice.oneIn(6) ? LaunchMode::Graph : LaunchMode::Direct;
    return knobs;
}

Step randomStep(Dice& dice, int streams)
{
    using enum StepKind;
    Step step = defaultStep(
        dice.oneIn(3) ? Kernel
                      : dice.pick({Kernel, MemoryKernel, FillKernel, CopyToDevice, CopyToDevice, CopyToHost,
                                   CopyToHost, CopyOnDevice, Memset, ThrustFill, ThrustSort, ThrustReduce,
                                   ThrustScan, Sleep, Callback, WaitEvent}));
    if (step.kind == Kernel || step.kind == Sleep || step.kind == Callback)
        step.duration = 1us * dice.scaled(20, step.kind == Kernel ? 8 : 5);
    if (isOwnKernel(step.kind)) {
        step.block = dice.pick({64, 128, 256, 256, 512, 1024});
        step.grid = dice.oneIn(2) ? GridSize{dice.pick({10, 25, 40, 60, 100, 150, 400}), true}
                                  : GridSize{dice.pick({1, 4, 16, 64})};
    }
    if (step.kind == Kernel) {
        step.sharedMemory = dice.oneIn(6) ? kibibyte * dice.pick({8, 16, 48}) : Bytes{};
        step.onDefaultStream = dice.oneIn(12);
    }
    if (step.kind == WaitEvent)
        step.event = "shared";
    if (streams > 1 && dice.oneIn(5))
        step.streams = {dice.between(0, streams - 1)};
    return step;
}

/// Generous, and for no GPU in particular.
Duration serialTime(const Workload& workload)
{
    const Knobs& knobs = workload.knobs;
    Duration iteration{};
    for (StreamIndex stream = 0; stream < knobs.streams; ++stream) {
        const Duration overBus = 1ns * knobs.bufferSize(stream).count() / 40;
        iteration += knobs.hostMemory == HostMemory::PinnedEachTime ? 1ms + 10 * overBus : 0ns;
        for (const Step& step : workload.steps) {
            if (!step.appliesTo(stream))
                continue;
            iteration +=
                10us + step.duration * (step.grid.isPercentOfGpu ? (step.grid.amount + 99) / 100 : 1);
            if (usesHostBuffer(step.kind))
                iteration += overBus * (knobs.hostMemory == HostMemory::Pageable ? 5 : 1);
            else if (isOwnKernel(step.kind) && step.kind != StepKind::Kernel && !step.grid.isPercentOfGpu)
                iteration += overBus * 2048 / (step.grid.amount * step.block);
            else if (usesDeviceBuffer(step.kind))
                iteration += overBus / 4;
        }
    }
    return iteration * *knobs.iterations;
}

bool isValid(const Workload& workload)
{
    try {
        validate(workload);
        return true;
    } catch (const InputError&) {
        return false;
    }
}

} // namespace

Workload randomWorkload(std::uint64_t seed)
{
    Dice dice{seed};
    while (true) {
        Workload workload{.title = fmt::format("Random workload {}", seed),
                          .origin = fmt::format("random-{}.toml", seed),
                          .knobs = randomKnobs(dice)};
        for (int count = dice.between(1, 4); count > 0; --count)
            workload.steps.push_back(randomStep(dice, workload.knobs.streams));
        if (workload.has(StepKind::WaitEvent))
            workload.steps.push_back({.kind = StepKind::RecordEvent, .event = "shared"});
        const Duration time = serialTime(workload);
        if (workload.has(givesGpuWork) && time >= 2ms && time <= 150ms && isValid(workload))
            return workload;
    }
}

} // namespace streamscope::test

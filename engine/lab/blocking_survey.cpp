#include "lab/blocking_survey.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr StreamIndex own = 0;
constexpr StreamIndex other = 1;
/// Between the steps of the two threads, far above their jitter and far below the long kernel.
constexpr Duration lead = 4ms;

struct Subject {
    std::string_view group;
    std::string label;
    std::string spanName;
    Step step;
    Knobs knobs;
};

std::vector<Subject> subjectsFor(const Knobs& base)
{
    Knobs knobs = surveyedKnobs(base);
    knobs.streams = 2;
    knobs.hostThreads = 2;
    knobs.iterations = 1;
    knobs.bufferSizes = {BlockingSurvey::bufferSize};
    std::vector<Subject> subjects;
    const auto add = [&](std::string_view group, std::string_view name, const Step& step,
                         std::string_view remark = {}) {
        subjects.push_back({group, fmt::format("{}{}", name, remark), std::string{name}, step, knobs});
    };
    const auto addPair = [&](Allocation allocation, std::string_view allocator, std::string_view releaser) {
        knobs.allocation = allocation;
        add("Allocation", allocator, {.kind = StepKind::Allocate});
        if (!releaser.empty())
            add("Allocation", releaser, {.kind = StepKind::Release});
    };
    addPair(Allocation::MallocFree, "cudaMalloc", "cudaFree");
    addPair(Allocation::Async, "cudaMallocAsync", "cudaFreeAsync");
    addPair(Allocation::Pool, "cudaMallocFromPoolAsync", {});
    knobs.hostMemory = HostMemory::PinnedEachTime;
    addPair(Allocation::Preallocated, "cudaMallocHost", "cudaFreeHost");

    for (const bool plain : {true, false}) {
        // Plain copies would race with non-blocking streams, so they are always tried beside blocking ones.
        knobs.streamKind = plain ? StreamKind::Blocking : base.streamKind;
        for (const HostMemory memory : {HostMemory::Pageable, HostMemory::Pinned}) {
            knobs.hostMemory = memory;
            const std::string_view name = plain ? "cudaMemcpy" : "cudaMemcpyAsync";
            add("Copies", name, {.kind = StepKind::CopyToDevice, .onDefaultStream = plain},
                fmt::format(" from {} memory", nameOf(memory)));
            add("Copies", name, {.kind = StepKind::CopyToHost, .onDefaultStream = plain},
                fmt::format(" to {} memory", nameOf(memory)));
        }
        add("Copies", plain ? "cudaMemcpy" : "cudaMemcpyAsync",
            {.kind = StepKind::CopyOnDevice, .onDefaultStream = plain}, " within the device");
        add("Copies", plain ? "cudaMemset" : "cudaMemsetAsync",
            {.kind = StepKind::Memset, .onDefaultStream = plain});
    }

    for (const StepKind kind : {StepKind::ThrustFill, StepKind::ThrustTransform, StepKind::ThrustSort,
                                StepKind::ThrustReduce, StepKind::ThrustScan}) {
        for (const ThrustPolicy policy : {ThrustPolicy::Par, ThrustPolicy::ParNosync}) {
            knobs.thrustPolicy = policy;
            add("Thrust", displayName({.kind = kind}), {.kind = kind},
                fmt::format(" with {}", nameOf(policy)));
        }
    }
    add("Thrust", "thrust::device_vector", {.kind = StepKind::DeviceVector}, ", made and destroyed");
    return subjects;
}

/// One thread starts the long kernel, then the subject is called, and then the witness kernel is launched in
/// the stream that does not have the long one.
Workload trialOf(const Subject& subject, StreamIndex busy)
{
    Workload workload{.title = subject.label, .origin = "what-blocks", .knobs = subject.knobs};
    const auto add = [&](StreamIndex stream, Step step) {
        step.streams = {stream};
        workload.steps.push_back(std::move(step));
    };
    const auto pause = [&](StreamIndex stream, Duration duration) {
        add(stream, {.kind = StepKind::Sleep, .duration = duration});
    };
    const StepKind kind = subject.step.kind;
    // Only a workload that copies has host buffers.
    const auto useHostBuffer = [&] {
        if (subject.knobs.hostMemory == HostMemory::PinnedEachTime)
            add(own, {.kind = StepKind::CopyToDevice});
    };
    if (kind == StepKind::Release) {
        add(own, {.kind = StepKind::Allocate});
        useHostBuffer();
    }
    pause(own, lead);
    pause(other, lead);
    add(busy, {.name = "long", .duration = BlockingSurvey::longKernel});
    pause(own, lead);
    add(own, subject.step);
    if (busy == own)
        pause(other, lead * 3);
    add(busy == own ? other : own, {.name = "witness"});
    if (kind == StepKind::Allocate) {
        pause(own, BlockingSurvey::longKernel); // The release must not be what holds the witness.
        useHostBuffer();
        add(own, {.kind = StepKind::Release});
    }
    return workload;
}

struct Observation {
    Duration callTime{};
    bool callWaited = false;
    bool witnessWaited = false;
};

Observation observe(const Trace& trace, const Subject& subject)
{
    const auto first = [&](std::string_view name, bool isKernel) {
        std::optional<Interval> found;
        for (const SpanId id : trace.spanIds()) {
            if (trace.name(id) == name && isGpuWork(trace.kind(id)) == isKernel &&
                (!found || trace.start(id) < found->start))
                found = trace.time(id);
        }
        if (!found)
            throw GpuError(fmt::format("The trial of {} recorded no '{}'.", subject.label, name));
        return *found;
    };
    // GPU and host times are not exactly on one clock.
    const Time end = first("long", true).end - lead / 4;
    const Interval call = first(subject.spanName, false);
    return {call.length(), call.end >= end, first("witness", true).start >= end};
}

Verdict verdictOf(std::span<const Observation> observations, bool Observation::* what)
{
    const auto count = std::ranges::count(observations, true, what);
    return count == 0 ? Verdict::No : count == std::ssize(observations) ? Verdict::Yes : Verdict::Sometimes;
}

} // namespace

Knobs surveyedKnobs(const Knobs& knobs)
{
    return {.streamKind = knobs.streamKind,
            .maxConnections = knobs.maxConnections,
            .launchBlocking = knobs.launchBlocking,
            .moduleLoading = knobs.moduleLoading,
            .gpu = knobs.gpu};
}

BlockingSurvey surveyBlocking(const std::function<TracePtr(const Workload&)>& measure, const Knobs& base,
                              const std::function<void(double)>& progress)
{
    if (base.streamKind == StreamKind::Default)
        throw InputError("the default stream is one stream, and this needs two: choose another stream_kind");
    BlockingSurvey survey{.streamKind = base.streamKind};
    const std::vector<Subject> subjects = subjectsFor(base);
    for (const Subject& subject : subjects) {
        const auto observeWith = [&](StreamIndex busy) {
            std::vector<Observation> observations;
            for (int trial = 0; trial < BlockingSurvey::trials; ++trial) {
                const TracePtr trace = measure(trialOf(subject, busy));
                survey.machine = trace->info();
                observations.push_back(observe(*trace, subject));
            }
            std::ranges::sort(observations, {}, &Observation::callTime);
            return observations;
        };
        const std::vector<Observation> behindOwn = observeWith(own);
        const std::vector<Observation> besideOther = observeWith(other);
        survey.calls.push_back({std::string{subject.group}, subject.label,
                                verdictOf(behindOwn, &Observation::callWaited),
                                verdictOf(besideOther, &Observation::witnessWaited),
                                verdictOf(behindOwn, &Observation::witnessWaited),
                                besideOther[besideOther.size() / 2].callTime});
        if (progress)
            progress(static_cast<double>(survey.calls.size()) / static_cast<double>(subjects.size()));
    }
    return survey;
}

} // namespace streamscope

#include "explain/analysis.h"
#include "explain/report.h"
#include "support/host_script.h"
#include "support/lesson_traces.h"
#include "trace/trace_copy.h"
#include "workload/cuda_source.h"

// Following a finding's advice must not raise, give wrong results, or undo what the user chose.
namespace streamscope::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr CopyDirection up = CopyDirection::HostToDevice;
constexpr CopyDirection down = CopyDirection::DeviceToHost;

Finding findingOf(const TracePtr& trace, Cause cause)
{
    const Explanation explanation = explain(trace);
    if (const Finding* finding = explanation.find(cause))
        return *finding;
    throw std::logic_error{fmt::format("no {} finding", nameOf(cause))};
}

/// A lesson's slow recording, as if from another program.
TracePtr revisedLesson(std::string_view id, const std::function<void(TraceInfo&, TraceBuilder&)>& revise)
{
    const WorkloadFile& lesson = lessonNamed(id);
    const TracePtr trace = lessonTraceOf(lesson, lesson.slow);
    TraceBuilder builder;
    copyRecords(*trace, builder);
    TraceInfo info = trace->info();
    revise(info, builder);
    builder.setInfo(info);
    return std::move(builder).finish();
}

Finding findingOfLesson(std::string_view id, Cause cause)
{
    return findingOf(revisedLesson(id, [](auto&, auto&) {}), cause);
}

class Advice : public testing::Test, public HostScript {
protected:
    /// Rounds of a kernel, these copies, and some work on the host that they keep from overlapping.
    Finding onCopies(std::initializer_list<CopyDirection> directions, MemoryKind host, Cause cause,
                     std::string_view callName = "cudaMemcpyAsync")
    {
        for (int turn = 0; turn < 6; ++turn) {
            run(1, 2000, kernelName);
            for (const CopyDirection direction : directions) {
                const std::int64_t start = now;
                issue(callName, 1, 2000, "copy", copyOf(direction, mebibyte * 16, host), 0,
                      cause != Cause::HostSync);
                if (cause == Cause::HostSync)
                    synchronize(1);
                if (!operation.empty())
                    range(operation, micros(start, now));
                now += 2000;
            }
        }
        run(1, 2000, kernelName);
        return findingOf(finish(), cause);
    }

    Finding onWaits(Cause cause, const std::function<void(int)>& afterKernel)
    {
        for (int turn = 0; turn < 6; ++turn) {
            run(1 + turn % 2, 2000, kernelName);
            const std::int64_t start = now;
            afterKernel(1 + turn % 2);
            if (!operation.empty())
                range(operation, micros(start, now));
        }
        return findingOf(finish(), cause);
    }

    Finding onSynchronizes()
    {
        return onWaits(Cause::HostSync, [&](int number) { synchronize(number); });
    }

    std::string kernelName = "work";
    std::string operation;
};

TEST_F(Advice, ThrustsScratchSpaceIsFreedInStreamOrderAndNeverCached)
{
    operation = "thrust::sort";
    const Finding finding = onWaits(Cause::DeviceFree, [&](int) { waitForAll("cudaFree"); });
    EXPECT_THAT(finding.fix,
                AllOf(HasSubstr("cudaFreeAsync(block, stream)"), Not(HasSubstr("cachingAllocator"))));
    EXPECT_THAT(finding.ordering, HasSubstr("must not share a caching allocator"));
}

TEST_F(Advice, AThrustAlgorithmThatReturnsAValueIsNotOfferedAPolicyThatStillWaits)
{
    operation = "thrust::reduce";
    EXPECT_THAT(onSynchronizes().fix, IsEmpty());
}

TEST_F(Advice, NoNameFromTheTraceBecomesCode)
{
    operation = "thrust::x(); system(\"reboot\"); f";
    EXPECT_THAT(onSynchronizes().fix, AllOf(HasSubstr("par_nosync"), Not(HasSubstr("reboot"))));
}

TEST_F(Advice, TheEmittedProgramHasACacheForEachStreamAndSaysWhy)
{
    Workload workload{.steps = {{StepKind::ThrustSort}}};
    workload.knobs.thrustPolicy = ThrustPolicy::ParNosync;
    workload.knobs.thrustScratch = ThrustScratch::Caching;
    EXPECT_THAT(cudaSource(workload),
                AllOf(HasSubstr("par_nosync(scratch[s]).on(stream[s])"), HasSubstr("shared one would race")));
}

/// PyTorch copies block in the copy itself from pageable memory, and in a synchronize after it from pinned.
class PyTorchCopies : public Advice, public testing::WithParamInterface<std::string> {
protected:
    Finding on(std::initializer_list<CopyDirection> directions)
    {
        kernelName = "at::native::add";
        operation = contains(GetParam(), "Recorded") ? "" : "aten::to";
        return contains(GetParam(), "Pinned")
                   ? onCopies(directions, MemoryKind::Pinned, Cause::HostSync)
                   : onCopies(directions, MemoryKind::Pageable, Cause::PageableCopy);
    }
};

TEST_P(PyTorchCopies, ADownloadIsNotPinnedLikeAnUploadAndIsAwaitedBeforeItIsRead)
{
    EXPECT_THAT(on({down}).fix,
                AllOf(HasSubstr(R"(.to("cpu", non_blocking=True))"), Not(HasSubstr("to(device")),
                      HasSubstr("synchronize()  # Only now may the host read")));
}

TEST_P(PyTorchCopies, AnUploadSaysWhenItsSourceMayChange)
{
    EXPECT_THAT(on({up}).fix, AllOf(HasSubstr("pin_memory().to(device"), Not(HasSubstr("cpu")),
                                    HasSubstr("before you write")));
}

TEST_P(PyTorchCopies, BothWaysGetBoth)
{
    EXPECT_THAT(on({up, down}).fix, AllOf(HasSubstr("pin_memory().to(device"), HasSubstr(R"(.to("cpu")")));
}

INSTANTIATE_TEST_SUITE_P(, PyTorchCopies,
                         testing::Values("Pageable", "Pinned", "RecordedPageable", "RecordedPinned"),
                         [](const auto& test) { return test.param; });

TEST_F(Advice, ACppDownloadIsAwaitedBeforeItIsRead)
{
    const Finding finding = onCopies({down}, MemoryKind::Pinned, Cause::BlockingCall, "cudaMemcpy");
    EXPECT_THAT(finding.fix, AllOf(HasSubstr("cudaMemcpyDeviceToHost"), HasSubstr("may the host read")));
}

TEST_F(Advice, ACppUploadIsAwaitedBeforeItsSourceIsRefilled)
{
    const Finding finding = onCopies({up}, MemoryKind::Pageable, Cause::PageableCopy);
    EXPECT_THAT(finding.fix, AllOf(HasSubstr("cudaMemcpyHostToDevice"), HasSubstr("may the host refill")));
}

TEST_F(Advice, ACuPyDownloadIsInCuPy)
{
    kernelName = "cupy_add__float32_float_float32";
    EXPECT_THAT(onCopies({down}, MemoryKind::Pageable, Cause::PageableCopy).fix, HasSubstr("y.get(out=out"));
}

TEST_F(Advice, ACopyToASymbolIsNoPlainCopyAndItsSymbolIsShared)
{
    const Finding finding = onCopies({up}, MemoryKind::Pinned, Cause::BlockingCall, "cudaMemcpyToSymbol");
    EXPECT_THAT(finding.fix, IsEmpty());
    EXPECT_THAT(finding.ordering, HasSubstr("All streams share a symbol"));
}

TEST_F(Advice, ACopyOfUnknownDirectionGetsNoCode)
{
    operation = "aten::to";
    EXPECT_THAT(onSynchronizes().fix, IsEmpty());
}

TEST_F(Advice, AnOperatorThatOnlyBeginsLikeACopyIsNeitherACopyNorAMask)
{
    operation = "aten::topk";
    const Finding finding = onSynchronizes();
    EXPECT_THAT(finding.advice, HasSubstr("aten::topk waits because"));
    EXPECT_THAT(finding.fix, IsEmpty());
}

TEST_F(Advice, WhereStandsInForAMaskWithoutChangingAMean)
{
    operation = "aten::index";
    EXPECT_THAT(onSynchronizes().fix, HasSubstr("/ mask.sum()"));
}

TEST_F(Advice, ManagedMemoryIsNotSwappedForMemoryThatTheHostCannotRead)
{
    const Finding finding = onWaits(Cause::DeviceFree, [&](int) {
        waitForAll("cudaFree");
        callUntil(now + 60, "cudaMallocManaged");
    });
    EXPECT_THAT(finding.fix, IsEmpty());
}

TEST_F(Advice, PyTorchsAllocatorSettingsAreLeftAlone)
{
    kernelName = "at::native::add";
    const Finding finding = onWaits(Cause::DeviceFree, [&](int) { waitForAll("cudaFree"); });
    EXPECT_THAT(finding.advice + finding.fix, AllOf(HasSubstr("empty_cache"), Not(HasSubstr("ALLOC_CONF"))));
}

TEST_F(Advice, ADataLoaderIsAdvisedOnlyWhereThePauseIsInOne)
{
    const auto fixAfterPausesIn = [&](std::string_view name, std::int64_t length) {
        for (int turn = 0; turn < 4; ++turn) {
            run(1, 100, "at::native::add");
            range(name, micros(now, now + length));
            now += length;
        }
        run(1, 100);
        return findingOf(finish(), Cause::HostBusy).fix;
    };
    EXPECT_THAT(fixAfterPausesIn("tokenize", 5000), IsEmpty());
    EXPECT_THAT(fixAfterPausesIn("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 9000),
                AllOf(HasSubstr("DataLoader(dataset, **options)"), HasSubstr("IterableDataset")));
}

TEST_F(Advice, AGraphIsSaidToFreezeItsArguments)
{
    const Finding finding = findingOfLesson("launch-bound", Cause::LaunchBound);
    EXPECT_THAT(finding.fix, AllOf(HasSubstr("freezes"), HasSubstr("cudaGraphInstantiate")));
    EXPECT_THAT(finding.ordering, HasSubstr("freezes arguments"));
}

TEST_F(Advice, ACallbackThatLeavesItsStreamGetsItsOwnEventAndItsCondition)
{
    const Finding finding = findingOfLesson("callback-thread", Cause::HostCallback);
    EXPECT_THAT(finding.fix, AllOf(HasSubstr("no longer waits"), HasSubstr("cudaEventCreate")));
    EXPECT_THAT(finding.ordering, HasSubstr("needs its result"));
}

TEST_F(Advice, AnUrgentStreamKeepsItsOrderWithTheOldOne)
{
    const Finding finding = findingOf(lessonTraceOf(lessonNamed("priorities"), "equal"), Cause::GpuFull);
    EXPECT_THAT(finding.fix,
                AllOf(HasSubstr("cudaStreamWaitEvent(urgent"), HasSubstr("cudaStreamWaitEvent(stream")));
    EXPECT_THAT(finding.ordering, HasSubstr("loses its order"));
}

TEST_F(Advice, PrioritiesThatWereSetAreKept)
{
    const TracePtr equal = lessonTraceOf(lessonNamed("priorities"), "equal");
    TraceBuilder revised;
    revised.setInfo(equal->info());
    copyTimedRecords(*equal, revised, {}, [](Lane& lane) { lane.priority = lane.isStream() ? -2 : 0; });
    const Finding finding = findingOf(std::move(revised).finish(), Cause::GpuFull);
    EXPECT_THAT(finding.fix, IsEmpty());
    EXPECT_THAT(finding.advice, HasSubstr("has set its streams' priorities"));
}

TEST_F(Advice, ANumberOfQueuesThatWasSetIsKept)
{
    for (const char* number : {"1", "4", "16"}) {
        const auto set = [&](TraceInfo& revised, auto&) {
            revised.environment = {{"CUDA_DEVICE_MAX_CONNECTIONS", number}};
        };
        const Finding finding = findingOf(revisedLesson("hardware-queue", set), Cause::HardwareQueue);
        EXPECT_THAT(finding.fix, Not(HasSubstr("CUDA_DEVICE_MAX_CONNECTIONS")));
        EXPECT_THAT(finding.advice,
                    AllOf(HasSubstr(fmt::format("is set to {},", number)), HasSubstr("Keep it")));
    }
}

TEST_F(Advice, ASingleQueueIsTakenForAChoiceWhereTheFileHasNoVariables)
{
    info.source = Source::Imported;
    const SpanDetail detail{.shape = {{1, 1, 1}, {64, 1, 1}}, .channel = ChannelId{3}};
    std::int64_t lastStart = 0;
    for (int turn = 0; turn < 12; ++turn) {
        issue("cudaLaunchKernel", 1 + turn / 4, 2000, "work", detail, lastStart + 1);
        lastStart = ends[1 + turn / 4] - 2000;
    }
    const Finding finding = findingOf(finish(), Cause::HardwareQueue);
    EXPECT_THAT(finding.summary, HasSubstr("share 1 hardware queue."));
    EXPECT_THAT(finding.advice, HasSubstr("seems to be set to 1"));
}

TEST_F(Advice, AReleaseThresholdThatWasSetIsKept)
{
    const auto set = [](auto&, TraceBuilder& revised) {
        revised.add(PoolState{.reserved = gibibyte, .releaseThreshold = mebibyte * 64});
    };
    const Finding finding = findingOf(revisedLesson("pool-release", set), Cause::PoolRelease);
    EXPECT_THAT(finding.fix, IsEmpty());
    EXPECT_THAT(finding.advice, HasSubstr("64 MiB"));
}

TEST_F(Advice, EveryCauseSpeaksTheProgramsOwnLanguageOrNone)
{
    // A name that gives a library away, and what its code may not hold besides C++.
    const std::map<std::string_view, std::string> programs{
        {"aten::add", "jax|cupy"},
        {"PjitFunction(step)", "torch|cupy"},
        {"cupy_add", "torch|jax"},
        {"tensorflow::functor::ApplyAdam", "torch|jax|cupy"},
        {"step(), numba_solver.py:12", "torch|jax|cupy"}};
    forEachCause([&](const WorkloadFile& lesson, Cause) {
        for (const auto& program : programs) {
            const auto mark = [&](auto&, TraceBuilder& revised) { revised.catalog().intern(program.first); };
            for (const Finding& finding : explain(revisedLesson(lesson.id, mark)).findings)
                EXPECT_THAT(finding.fix, Not(ContainsRegex(";|//|nvcc|" + program.second))) << program.first;
        }
    });
}

TEST_F(Advice, AProgramThatLaunchesThroughTheDriverIsNotTakenForCpp)
{
    for (int turn = 0; turn < 6; ++turn) {
        issue("cuLaunchKernel", 1 + turn % 2, 2000, "loop_add_fusion", {.shape = {{1, 1, 1}, {64, 1, 1}}});
        synchronize(1 + turn % 2);
    }
    EXPECT_THAT(findingOf(finish(), Cause::HostSync).fix, IsEmpty());
}

TEST_F(Advice, TheTerminalKeepsASnippetsLinesApart)
{
    const Finding finding{.advice = "Do this.", .fix = "// If so.\nfor (;;)\n    f();"};
    EXPECT_THAT(explanationText(*trace(), {.findings = {finding}}, Detail::Full),
                HasSubstr("Do this.\n       // If so.\n       for (;;)\n           f();\n"));
}

} // namespace
} // namespace streamscope::test

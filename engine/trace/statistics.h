#pragma once

#include "trace/coverage.h"
#include "trace/trace.h"

#include <map>

namespace streamscope {

struct StreamStatistics {
    LaneId lane = LaneId::None;
    std::size_t kernels = 0;
    std::size_t copies = 0;
    Duration kernelTime{};
    Duration kernelTimeBesideOthers{}; ///< While another stream of the same GPU ran a kernel.
    Duration copyTime{};
    Duration copyTimeHidden{}; ///< While the same GPU ran a kernel.

    double overlapShare() const { return ratio(kernelTimeBesideOthers, kernelTime); }
    double hiddenCopyShare() const { return ratio(copyTimeHidden, copyTime); }
};

/// The callbacks that were queued through one API.
struct CallbackStatistics {
    std::string api;
    std::size_t count = 0;
    std::vector<std::int64_t> threads;
    bool ranOnIssuingThread = false;
    std::int64_t mostAtOnce = 0;
    /// How many `thread_local` objects they found between them. 0 where that was not recorded.
    std::size_t threadLocalInitializations = 0;
};

/// "GPU work" is kernels, copies and memsets. Each GPU is taken by itself, and the GPUs' times are summed.
struct Statistics {
    std::size_t kernels = 0;
    std::size_t copies = 0;
    std::size_t memsets = 0;
    std::size_t callbacks = 0;
    Duration wall{};
    Duration gpuSpan{}; ///< First start to last end of GPU work.
    Duration gpuBusy{}; ///< While any GPU work ran.
    Duration gpuWork{}; ///< Summed over all GPU work.
    std::int64_t maxConcurrency = 0;
    /// Summed kernel time over the time in which any kernel ran: 1 means in turn. 0 without kernels.
    double kernelOverlap = 0;
    /// Some kernel times are from CUDA events or not final, and those can show overlap that is not there.
    bool overlapIsUpperBound = false;
    double hiddenCopyShare = 0;
    /// While any thread was in a blocked call, without a synchronize after which nothing was issued.
    Duration hostBlocked{};
    Bytes peakMemory;
    std::uint64_t dropped = 0;
    std::vector<StreamStatistics> streams; ///< Those that ran GPU work, in displayOrder().
    std::vector<CallbackStatistics> callbackApis;
};

/// What the kernels of one GPU do together.
struct KernelActivity {
    std::vector<Level> running;
    Coverage streamsOverlapping; ///< While kernels of at least two streams run.
};

/// For each GPU that runs kernels. Throws Cancelled, like the next two.
std::map<DeviceId, KernelActivity> kernelActivity(const Trace& trace, const std::stop_token& stop = {});

Statistics statisticsOf(const Trace& trace, const std::stop_token& stop = {});
/// For a caller that needs the trace's kernelActivity() too, which is most of the cost.
Statistics statisticsOf(const Trace& trace, const std::map<DeviceId, KernelActivity>& activity,
                        const std::stop_token& stop);

/// Statistics::hostBlocked, within `time`.
Duration hostBlockedIn(const Trace& trace, Interval time, const std::stop_token& stop = {});

/// For each GPU, the bytes that the program holds at each moment.
std::map<DeviceId, std::vector<Level>> memoryInUse(const Trace& trace);

/// Everything that qualifies the figures, as sentences: warnings, dropped records, an early end.
std::vector<std::string> caveatsOf(const Trace& trace);

} // namespace streamscope

#pragma once

#include "lab/lab.h"

#include <condition_variable>
#include <mutex>

namespace streamscope {

/// A Lab for callers that want one pass at a time and can wait for it. Runs share its worker.
class BlockingLab {
public:
    struct Result {
        TracePtr trace; ///< Null if no pass began. After a failure, what had arrived.
        RunEnd end;
    };

    /// `onChatter` is as in LabListener.
    explicit BlockingLab(std::function<void(std::string_view)> onChatter = {});

    /// `wantsStop` is asked about fifty times a second.
    Result run(RunRequest request, const std::function<bool()>& wantsStop = {});
    /// The same for a pass that must complete. Throws GpuError.
    TracePtr measure(RunRequest request);

private:
    std::mutex m_mutex;
    std::condition_variable m_ended;
    TracePtr m_trace;
    std::optional<RunEnd> m_end;
    Lab m_lab;
};

} // namespace streamscope

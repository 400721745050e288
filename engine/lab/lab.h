#pragma once

#include "protocol/run_request.h"
#include "trace/trace.h"

#include <functional>
#include <memory>

namespace streamscope {

struct RunEnd {
    RequestId request = 0;
    /// Empty if the request was finished, stopped or replaced. Otherwise why it failed, for the user.
    std::string failure;
    /// The failure came before CUDA had started: there is no worker, driver or GPU to run anything on.
    bool gpuUnavailable = false;
    /// The fault is in the workload or the profile, not in a GPU or a worker.
    bool badInput = false;
};

/// Called on the Lab's own thread. Hand the work on and return: the worker's pipe waits meanwhile.
struct LabListener {
    /// A pass: while it runs (Ending::Running, watched requests only, at most about 50 times a second), and
    /// once as it ends. Its times count from the start of the pass, and it never mixes two requests.
    std::function<void(TracePtr)> onTrace;
    /// Once for every request, after its last trace.
    std::function<void(const RunEnd&)> onEnd;
    /// Optional. What a launcher prints: a login banner, a place in a queue. Also why
    /// Backend::Auto took the model.
    std::function<void(std::string_view)> onChatter;
};

/// Runs workloads on the model, or in a worker process, which it starts when needed and keeps from request to
/// request. A worker that fails, dies or hangs costs only that request. No member blocks but the destructor,
/// briefly.
class Lab {
public:
    /// A worker that has said nothing for `patience` counts as hung.
    explicit Lab(LabListener listener, Duration patience = std::chrono::seconds{20});
    ~Lab();
    Lab(const Lab&) = delete;
    Lab& operator=(const Lab&) = delete;

    /// Starts the worker that `request` would need, so that CUDA is up by the time the user presses Run.
    void prepare(const RunRequest& request);
    /// Replaces the current request, whose unfinished pass ends as Ending::Stopped.
    RequestId start(RunRequest request);
    /// Ends the current request within a second, by killing the worker if it must.
    void stop();

private:
    class Supervisor;
    std::unique_ptr<Supervisor> m_supervisor;
};

} // namespace streamscope

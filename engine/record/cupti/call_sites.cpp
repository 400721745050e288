#include "record/cupti/call_sites.h"

#include "record/cupti/call_stack.h"
#include "record/python/python_caller.h"
#include "trace/recorder_costs.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A launch that takes this long has waited for something, and so long a gap is the program's own work.
constexpr Duration notable = 200us;
/// Enough to show the lines of a loop that is bound by its launches. Later ones are spared the cost.
constexpr std::uint64_t firstCalls = 16'384;

/// Which calls border on a pause. The one before it cannot be known in time, so it is taken to be as many
/// calls after the last pause as it was the time before.
class PauseBorders {
public:
    bool isOne(Interval call)
    {
        const bool followsPause = call.start - std::exchange(m_lastEnd, call.end) >= notable;
        if (followsPause)
            m_earlierRuns.at(m_pauses++ % m_earlierRuns.size()) = std::exchange(m_run, 0);
        ++m_run;
        return followsPause || std::ranges::count(m_earlierRuns, m_run) > 0;
    }

private:
    Time m_lastEnd;
    std::uint32_t m_run = 0;
    std::uint32_t m_pauses = 0;
    std::array<std::uint32_t, 4> m_earlierRuns{}; ///< A step may have several pauses.
};

struct ThreadSites {
    std::uint64_t calls = 0;
    PauseBorders borders;
    CallStacks native;
    std::optional<PythonCaller> python;
};

pthread_key_t threadEnd;
thread_local constinit ThreadSites* ofThread = nullptr;

ThreadSites& sitesOfThread(PythonProcess* python)
{
    if (ofThread == nullptr) {
        auto sites = std::make_unique<ThreadSites>();
        if (python != nullptr)
            sites->python.emplace(*python);
        ofThread = sites.release();
        pthread_setspecific(threadEnd, ofThread);
    }
    return *ofThread;
}

} // namespace

CallSites::CallSites(PythonProcess* python) : m_python(python)
{
    // A key's destructor runs after those of thread_local objects, which may still call CUDA.
    const auto forget = [](void* /*sites*/) { delete std::exchange(ofThread, nullptr); };
    if (pthread_key_create(&threadEnd, forget) != 0)
        throw std::bad_alloc{};
    ThreadSites& sites = sitesOfThread(python);
    sites.native.current(); // The first sets the unwinder up, which should not happen inside a CUDA call.
    // In JAX this may be the last that CUDA sees of the thread that waits for all the others.
    if (const Time now = monotonicNow(); sites.python)
        sites.python->stackOfCall({now, now}, false);
}

void CallSites::tellPython(bool isInCall) const
{
    if (auto& python = sitesOfThread(m_python).python)
        python->setInCall(isInCall);
}

void CallSites::locate(HostEvent& call, CallRole role) const
{
    ThreadSites& sites = sitesOfThread(m_python);
    const bool bordersOnPause = sites.borders.isOne(call.time);
    const bool canWait = siteCostKindOf(role) != CostKind::QueueingSite;
    // Nobody waits for a thread that only asks whether work is done, such as NCCL's watchdog.
    if (sites.python)
        call.python = sites.python->stackOfCall(call.time, role != CallRole::Query,
                                                canWait ? LibraryLine::Name : LibraryLine::Omit);
    // Under a Python line, the native function tells which of the framework's operators waited.
    const bool isEarly = ++sites.calls <= firstCalls;
    const bool needsNative =
        call.python != nullptr ? isSynchronize(role) : canWait || bordersOnPause || isEarly;
    if (needsNative || call.time.length() >= notable)
        call.site = sites.native.current();
}

} // namespace streamscope

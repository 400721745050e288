#include "lab/blocking_lab.h"

#include <utility>

namespace streamscope {

using namespace std::chrono_literals;

BlockingLab::BlockingLab(std::function<void(std::string_view)> onChatter)
    : m_lab({[this](TracePtr trace) {
                 const std::scoped_lock lock{m_mutex};
                 m_trace = std::move(trace);
             },
             [this](const RunEnd& end) {
                 const std::scoped_lock lock{m_mutex};
                 m_end = end;
                 m_ended.notify_one();
             },
             std::move(onChatter)})
{
}

BlockingLab::Result BlockingLab::run(RunRequest request, const std::function<bool()>& wantsStop)
{
    std::unique_lock lock{m_mutex};
    m_lab.start(std::move(request));
    while (!m_ended.wait_for(lock, 20ms, [this] { return m_end.has_value(); })) {
        if (wantsStop && wantsStop())
            m_lab.stop();
    }
    return {std::exchange(m_trace, nullptr), *std::exchange(m_end, std::nullopt)};
}

TracePtr BlockingLab::measure(RunRequest request)
{
    Result result = run(std::move(request));
    if (result.end.badInput)
        throw InputError(result.end.failure);
    if (!result.end.failure.empty())
        throw GpuError(result.end.failure);
    if (!result.trace)
        throw GpuError("the worker ended its run without a pass");
    return std::move(result.trace);
}

} // namespace streamscope

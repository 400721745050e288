#include "record/python/pause_sampler.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <utility>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr Duration period = 1ms;
/// Less is the way from one launch to the next.
constexpr Duration shortestPause = 100us;
/// A long pause is looked at more seldom, so that a program which has left the GPU alone costs little.
constexpr int looksForEachDoubling = 50;
constexpr Duration longestPeriod = 20ms;
/// So that a live view shows it, and a killed program keeps most of it.
constexpr Duration longestStretch = 250ms;
/// Should nobody collect them. Samples are no record of anything, so the rest are not counted as lost.
constexpr std::size_t mostUncollected = 1U << 16U;

/// print() has no frame. Where it is slow, its thread is waiting to write to the output.
bool waitsToPrint(std::int64_t thread)
{
    const int file = open(fmt::format("/proc/self/task/{}/syscall", thread).c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    std::array<char, 16> bytes{};
    const bool isRead = read(file, bytes.data(), bytes.size()) > 0;
    close(file);
    const std::string_view call{bytes.data(), bytes.size()};
    return isRead && (call.starts_with(fmt::format("{} 0x1 ", SYS_write)) ||
                      call.starts_with(fmt::format("{} 0x2 ", SYS_write)));
}

} // namespace

PauseSampler::PauseSampler(PythonProcess& process)
    : m_process(process), m_thread([this](const std::stop_token& stop) { run(stop); })
{
}

std::vector<PauseSample> PauseSampler::take()
{
    const std::scoped_lock lock{m_mutex};
    return std::exchange(m_ended, {});
}

void PauseSampler::stop()
{
    m_thread = {};
}

void PauseSampler::run(const std::stop_token& stop)
try {
    pthread_setname_np(pthread_self(), "streamscope-py");
    StackReader reader{m_process.interpreter, m_process.stacks};
    std::map<std::shared_ptr<PythonThread>, PauseSample> stretches;
    Duration rest = period;
    while (!stop.stop_requested()) {
        std::this_thread::sleep_for(rest);
        const Time start = monotonicNow();
        for (const auto& thread : m_process.threads())
            stretches.try_emplace(thread, PauseSample{.thread = thread->id});
        for (auto& [thread, open] : stretches)
            look(reader, *thread, open);
        std::erase_if(stretches, [](const auto& entry) {
            return entry.first->hasEnded && entry.second.stack == nullptr;
        });
        // Many threads or deep stacks must not take a core from the program.
        rest = std::clamp((monotonicNow() - start) * 4, period, longestPeriod);
    }
    for (auto& [thread, open] : stretches)
        close(open);
} catch (const std::exception&) {
    return; // Out of memory. The program goes on without samples.
}

void PauseSampler::look(StackReader& reader, PythonThread& thread, PauseSample& open)
{
    const Time lastCall = thread.lastCall;
    const Time now = monotonicNow();
    if (thread.hasEnded || lastCall > open.time.end || open.time.length() >= longestStretch)
        close(open);
    if (thread.hasEnded || thread.isInCall || now - lastCall < shortestPause)
        return;
    const Duration idle = now - std::max(lastCall, thread.lastLent.load());
    if (now - open.time.end < std::min(idle / looksForEachDoubling, longestPeriod))
        return;

    const Address state = thread.state;
    const Interpreter& python = m_process.interpreter;
    HostActivity activity = HostActivity::Unknown;
    if (python.isCollecting(reader.memory(), state))
        activity = HostActivity::CollectingGarbage;
    else if (now - lastCall >= period / 2 && waitsToPrint(thread.id))
        activity = HostActivity::Printing;
    const PythonStack* stack = reader.readOther(state, thread.handle, activity).stack;
    if (thread.isInCall || thread.lastCall.load() != lastCall)
        return; // That was the stack of a call.
    if (stack != open.stack)
        close(open);
    // A look stands for the time since the one before it.
    if (open.stack == nullptr)
        open.time.start = std::max(open.time.end, lastCall);
    open.time.end = now;
    open.stack = stack;
    if (stack != nullptr) {
        thread.sampled = stack;
        thread.sampledAt = now;
    }
}

void PauseSampler::close(PauseSample& open)
{
    if (open.stack == nullptr)
        return;
    const std::scoped_lock lock{m_mutex};
    if (m_ended.size() < mostUncollected)
        m_ended.push_back(open);
    open.stack = nullptr;
}

} // namespace streamscope

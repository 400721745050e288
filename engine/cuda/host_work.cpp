#include "cuda/host_work.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

void spinUntil(Time deadline, const std::stop_token& stop)
{
    while (monotonicNow() < deadline && !stop.stop_requested()) {
    }
}

/// The lesson's `thread_local`: one for each API, numbered as they are initialized.
template <CallbackApi api>
std::uint32_t threadLocalSerial()
{
    static std::atomic<std::uint32_t> initializations = 0;
    thread_local const std::uint32_t serial = ++initializations;
    return serial;
}

} // namespace

void sleepFor(Duration duration, const std::stop_token& stop)
{
    constexpr Duration oversleep = 2ms;
    const Time deadline = monotonicNow() + duration;
    for (Duration left = duration; left > oversleep && !stop.stop_requested();
         left = deadline - monotonicNow())
        std::this_thread::sleep_for(std::min<Duration>(left - oversleep, 10ms));
    spinUntil(deadline, stop);
}

Callbacks::Callbacks(CallbackWork work, int poolSize, std::stop_token stop) : m_stop(std::move(stop))
{
    for (int number = 1; work == CallbackWork::HandedOff && number <= poolSize; ++number)
        m_pool.emplace_back([this, number](const std::stop_token& quit) { serve(quit, number); });
}

void Callbacks::enqueue(const Step& step, StreamView stream)
{
    auto job = std::make_unique<Job>(this, step.duration, stream.ref);
    const CorrelationWatch watch{job->correlation};
    ++m_unfinished;
    traced(nameOf(step.api), {.stream = stream.ref}, [&] {
        if (step.api == CallbackApi::LaunchHostFunc)
            return cudaLaunchHostFunc(stream.handle, run<CallbackApi::LaunchHostFunc>, job.get());
        const auto callback = [](cudaStream_t, cudaError_t, void* data) {
            run<CallbackApi::StreamAddCallback>(data);
        };
        return cudaStreamAddCallback(stream.handle, callback, job.get(), 0);
    });
    std::ignore = job.release(); // The callback owns it now, and may already have run.
}

template <CallbackApi api>
void Callbacks::run(void* job) noexcept
{
    const std::unique_ptr<Job> owned{static_cast<Job*>(job)};
    Callbacks& self = *owned->owner;
    const LoggedScope scope{{.kind = SpanKind::Callback,
                             .name = "callback",
                             .correlation = owned->correlation,
                             .stream = owned->stream,
                             .threadLocalSerial = threadLocalSerial<api>()}};
    if (self.m_pool.empty()) {
        spinUntil(monotonicNow() + owned->duration, self.m_stop);
        --self.m_unfinished;
        return;
    }
    const std::scoped_lock lock{self.m_mutex};
    self.m_queue.push_back(owned->duration);
    self.m_handedOff.notify_one();
}

void Callbacks::serve(const std::stop_token& quit, int number)
{
    ThreadLog::current().setName(fmt::format("pool {}", number));
    std::unique_lock lock{m_mutex};
    while (m_handedOff.wait(lock, quit, [this] { return !m_queue.empty(); })) {
        const Duration duration = m_queue.front();
        m_queue.pop_front();
        lock.unlock();
        {
            const LoggedScope scope{"handed-off work"};
            spinUntil(monotonicNow() + duration, m_stop);
        }
        --m_unfinished;
        m_unfinished.notify_all();
        lock.lock();
    }
}

void Callbacks::waitForPool()
{
    if (m_pool.empty())
        return;
    const LoggedScope scope{"wait for the pool"};
    for (std::int64_t left = m_unfinished; left > 0; left = m_unfinished)
        m_unfinished.wait(left);
}

} // namespace streamscope

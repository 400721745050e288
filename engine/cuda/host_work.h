#pragma once

#include "cuda/traced_call.h"
#include "workload/workload.h"

#include <condition_variable>
#include <deque>
#include <thread>

// The steps that take the host's time: sleeps, and callbacks with their work.
namespace streamscope {

/// Exact to a few microseconds, and over at once on a stop.
void sleepFor(Duration duration, const std::stop_token& stop);

class Callbacks {
public:
    /// Starts a pool of `poolSize` threads if the work is to be handed off.
    Callbacks(CallbackWork work, int poolSize, std::stop_token stop);

    void enqueue(const Step& step, StreamView stream);
    /// Once the GPU is idle: waits for the pool.
    void waitForPool();
    /// How many of the callbacks' jobs were queued and have not been done.
    std::int64_t unfinished() const { return m_unfinished; }

private:
    struct Job {
        Callbacks* owner;
        Duration duration;
        StreamRef stream;
        std::atomic<Correlation> correlation = Correlation::None;
    };

    template <CallbackApi api>
    static void run(void* job) noexcept;
    void serve(const std::stop_token& quit, int number);

    std::stop_token m_stop;
    std::atomic<std::int64_t> m_unfinished = 0;
    std::mutex m_mutex;
    std::condition_variable_any m_handedOff;
    std::deque<Duration> m_queue;
    std::vector<std::jthread> m_pool;
};

} // namespace streamscope

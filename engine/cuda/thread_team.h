#pragma once

#include <atomic>
#include <barrier>
#include <functional>
#include <thread>
#include <vector>

namespace streamscope {

/// The host threads that issue work. The caller is thread 0. They stay from pass to pass, because a
/// per-thread stream lives only as long as its thread.
class ThreadTeam {
public:
    explicit ThreadTeam(int size);
    ~ThreadTeam();
    ThreadTeam(const ThreadTeam&) = delete;
    ThreadTeam& operator=(const ThreadTeam&) = delete;

    /// Runs `job` on every thread, and throws the first failure once all have returned. `atStart` runs when
    /// all are awake, so that the time which they take to wake is in no pass.
    void run(const std::function<void(int thread)>& job, const std::function<void()>& atStart = {});

private:
    void serve(int thread);
    void attempt(int thread, const std::function<void(int)>& action);

    std::barrier<> m_meeting;
    const std::function<void(int)>* m_job = nullptr;
    std::atomic<int> m_awake = 0;
    std::atomic<int> m_working = 0;
    std::atomic<bool> m_go = false;
    std::vector<std::exception_ptr> m_failures;
    std::vector<std::jthread> m_threads;
};

} // namespace streamscope

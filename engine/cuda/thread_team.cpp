#include "cuda/thread_team.h"

#include <utility>

namespace streamscope {

ThreadTeam::ThreadTeam(int size) : m_meeting(size), m_failures(size)
{
    for (int thread = 1; thread < size; ++thread)
        m_threads.emplace_back([this, thread] { serve(thread); });
}

ThreadTeam::~ThreadTeam()
{
    m_job = nullptr;
    m_meeting.arrive_and_wait();
}

void ThreadTeam::run(const std::function<void(int)>& job, const std::function<void()>& atStart)
{
    const auto others = static_cast<int>(m_threads.size());
    m_job = &job;
    m_go = false;
    m_awake = 0;
    m_working = others;
    m_meeting.arrive_and_wait();
    while (m_awake < others)
        std::this_thread::yield();
    if (atStart)
        attempt(0, [&](int /*thread*/) { atStart(); });
    m_go = true;
    attempt(0, job);
    while (m_working > 0)
        std::this_thread::yield();

    for (const std::exception_ptr& failure :
         std::exchange(m_failures, std::vector<std::exception_ptr>(others + 1))) {
        if (failure)
            std::rethrow_exception(failure);
    }
}

void ThreadTeam::serve(int thread)
{
    for (m_meeting.arrive_and_wait(); m_job != nullptr; m_meeting.arrive_and_wait()) {
        ++m_awake;
        while (!m_go)
            std::this_thread::yield();
        attempt(thread, *m_job);
        --m_working;
    }
}

void ThreadTeam::attempt(int thread, const std::function<void(int)>& action)
{
    try {
        action(thread);
    } catch (...) {
        m_failures[thread] = std::current_exception();
    }
}

} // namespace streamscope

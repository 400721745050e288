#pragma once

#include "record/python/stack_reader.h"

#include <memory>

namespace streamscope {

/// What other threads may know of one that has used CUDA from Python.
struct PythonThread {
    const std::int64_t id = gettid();
    const pthread_t handle = pthread_self();

    // Written by itself.
    std::atomic<Address> state = 0; ///< Its latest PyThreadState, which may have been freed since.
    std::atomic<bool> isInCall = false;
    std::atomic<bool> hasEnded = false;
    std::atomic<Time> lastCall; ///< When the last that was recorded ended.

    /// When a thread without frames last took its line.
    std::atomic<Time> lastLent;

    // Written by the sampler.
    std::atomic<const PythonStack*> sampled = nullptr;
    std::atomic<Time> sampledAt;
};

/// What the threads of a Python program share. Any thread may call it.
class PythonProcess {
public:
    using Threads = std::vector<std::shared_ptr<PythonThread>>;

    explicit PythonProcess(const Interpreter& found) : interpreter(found) {}

    void add(std::shared_ptr<PythonThread> thread)
    {
        const std::scoped_lock lock{m_mutex};
        m_threads.push_back(std::move(thread));
    }

    /// Those that have not ended.
    Threads threads()
    {
        const std::scoped_lock lock{m_mutex};
        std::erase_if(m_threads, [](const auto& thread) { return thread->hasEnded.load(); });
        return m_threads;
    }

    const Interpreter interpreter;
    StackTable stacks{mebibyte * 32};

private:
    std::mutex m_mutex;
    Threads m_threads;
};

} // namespace streamscope

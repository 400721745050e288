#pragma once

#include "record/python/python_process.h"

#include <thread>

namespace streamscope {

/// A stretch between a thread's CUDA calls in which it was seen at one place.
struct PauseSample {
    std::int64_t thread = 0;
    Interval time;
    const PythonStack* stack = nullptr;
};

/// Looks at the Python threads that have used CUDA while they make no call, from a thread of its own.
class PauseSampler {
public:
    explicit PauseSampler(PythonProcess& process);

    /// The stretches that have ended. For one thread at a time, as is stop().
    std::vector<PauseSample> take();
    /// Ends those that are open.
    void stop();

private:
    void run(const std::stop_token& stop);
    void look(StackReader& reader, PythonThread& thread, PauseSample& open);
    void close(PauseSample& open);

    PythonProcess& m_process;
    std::mutex m_mutex;
    std::vector<PauseSample> m_ended;
    std::jthread m_thread;
};

} // namespace streamscope

#pragma once

#include "base/units.h"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace streamscope {

/// Flushes CUPTI on a thread of its own. A flush needs the driver's lock, which cudaFree holds for as long as
/// it waits, and meanwhile calls and the lab's own stamps must still be reported.
class Flusher {
public:
    explicit Flusher(std::function<void()> flush);

    /// Asks for a flush, and waits for it no longer than `patience`.
    void request(Duration patience);

private:
    void run(const std::stop_token& quit);

    std::function<void()> m_flush;
    std::mutex m_mutex;
    std::condition_variable_any m_changed;
    bool m_wanted = false;
    std::jthread m_thread;
};

} // namespace streamscope

#pragma once

#include "protocol/worker_protocol.h"

#include <condition_variable>
#include <stop_token>

namespace streamscope {

/// The worker's end of the protocol: passes orders from the thread that reads them to the one that runs them.
class OrderDesk {
public:
    struct Job {
        Order order;
        std::stop_token stop;
    };

    /// Reads commands until `input` ends. `onWithdrawn` gets each order that is stopped before it was taken,
    /// as when CUDA is still starting. Throws InputError.
    void serve(const Descriptor& input, const std::function<void(RequestId)>& onWithdrawn);
    /// Waits for the next.
    Job take();

private:
    std::mutex m_mutex;
    std::condition_variable m_arrived;
    std::optional<Order> m_waiting;
    std::stop_source m_running;
};

} // namespace streamscope

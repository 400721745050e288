#include "protocol/order_desk.h"

namespace streamscope {

void OrderDesk::serve(const Descriptor& input, const std::function<void(RequestId)>& onWithdrawn)
{
    CommandReader reader;
    for (std::string bytes = input.read(); !bytes.empty(); bytes = input.read()) {
        reader.feed(bytes);
        while (const std::optional<Command> command = reader.next()) {
            std::optional<Order> order;
            if (command->verb != stopVerb)
                order = Order::fromCommand(*command);
            std::unique_lock lock{m_mutex};
            m_running.request_stop();
            const std::optional<Order> withdrawn = std::exchange(m_waiting, std::move(order));
            m_arrived.notify_one();
            lock.unlock();
            if (withdrawn)
                onWithdrawn(withdrawn->id);
        }
    }
    const std::scoped_lock lock{m_mutex};
    m_running.request_stop();
}

OrderDesk::Job OrderDesk::take()
{
    std::unique_lock lock{m_mutex};
    m_arrived.wait(lock, [this] { return m_waiting.has_value(); });
    m_running = {};
    return {*std::exchange(m_waiting, std::nullopt), m_running.get_token()};
}

} // namespace streamscope

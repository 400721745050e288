#include "record/cupti/flusher.h"

namespace streamscope {

Flusher::Flusher(std::function<void()> flush)
    : m_flush(std::move(flush)), m_thread([this](const std::stop_token& quit) { run(quit); })
{
}

void Flusher::request(Duration patience)
{
    std::unique_lock lock{m_mutex};
    if (m_wanted)
        return; // The last one is still stuck.
    m_wanted = true;
    m_changed.notify_all();
    m_changed.wait_for(lock, patience, [this] { return !m_wanted; });
}

void Flusher::run(const std::stop_token& quit)
{
    std::unique_lock lock{m_mutex};
    while (m_changed.wait(lock, quit, [this] { return m_wanted; })) {
        lock.unlock();
        m_flush();
        lock.lock();
        m_wanted = false;
        m_changed.notify_all();
    }
}

} // namespace streamscope

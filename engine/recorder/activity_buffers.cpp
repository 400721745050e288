#include "recorder/activity_buffers.h"

#include <algorithm>
#include <utility>

namespace streamscope {

std::span<std::uint8_t> ActivityBuffers::lend()
{
    const std::scoped_lock lock{m_mutex};
    if (m_free.empty()) {
        if (bufferSize * std::ssize(m_all) >= m_limit)
            return {};
        return m_all.emplace_back(std::make_unique<Buffer>())->bytes;
    }
    std::uint8_t* buffer = m_free.back();
    m_free.pop_back();
    return {buffer, bufferSize.size()};
}

void ActivityBuffers::takeBack(std::uint8_t* buffer, std::size_t used)
{
    const std::scoped_lock lock{m_mutex};
    if (buffer != nullptr)
        m_filled.emplace_back(buffer, used);
}

void ActivityBuffers::drain(const std::function<void(std::span<std::uint8_t>)>& read)
{
    std::unique_lock lock{m_mutex};
    const auto filled = std::exchange(m_filled, {});
    lock.unlock();
    for (const std::span<std::uint8_t> records : filled) {
        read(records);
        std::fill_n(records.data(), bufferSize.size(), 0);
    }
    lock.lock();
    for (const std::span<std::uint8_t> records : filled)
        m_free.push_back(records.data());
}

} // namespace streamscope

#include "record/cupti/activity_buffers.h"

#include <algorithm>
#include <utility>

namespace streamscope {

std::span<std::uint8_t> ActivityBuffers::lend()
{
    const std::scoped_lock lock{m_mutex};
    const bool mayGrow = m_held + m_nextSize <= m_limit;
    for (const Bytes size : {m_nextSize, m_nextSize == smallSize ? largeSize : smallSize}) {
        if (auto& free = freeOfSize(size); !free.empty()) {
            const std::span buffer{free.back(), size.size()};
            free.pop_back();
            return buffer;
        }
        if (mayGrow) {
            m_held += size;
            return m_all.emplace_back(size.size());
        }
    }
    return {};
}

void ActivityBuffers::takeBack(std::span<std::uint8_t> buffer, std::size_t used)
{
    const std::scoped_lock lock{m_mutex};
    if (buffer.data() != nullptr)
        m_filled.push_back({buffer, used});
}

void ActivityBuffers::drain(const std::function<void(std::span<std::uint8_t>)>& read)
{
    std::unique_lock lock{m_mutex};
    const auto filled = std::exchange(m_filled, {});
    lock.unlock();
    Bytes total;
    for (const auto& [buffer, used] : filled) {
        read(buffer.first(used));
        std::ranges::fill(buffer, 0);
        total += bytesOf(used);
    }
    lock.lock();
    for (const auto& [buffer, used] : filled)
        freeOfSize(bytesOf(buffer.size())).push_back(buffer.data());
    m_nextSize = total >= largeSize * 2 ? largeSize : smallSize;
}

} // namespace streamscope

#include "record/cupti/stream_captures.h"

#include <unistd.h>

namespace streamscope {

StreamCaptures::Stream StreamCaptures::keyOf(CUstream stream)
{
    return {stream, stream == CU_STREAM_PER_THREAD ? gettid() : 0};
}

void StreamCaptures::begin(CUstream origin)
{
    const std::scoped_lock lock{m_mutex};
    m_streams[keyOf(origin)] = keyOf(origin);
    m_any = true;
}

void StreamCaptures::end(CUstream origin)
{
    const std::scoped_lock lock{m_mutex};
    const auto belongs = [key = keyOf(origin)](const auto& entry) { return entry.second == key; };
    std::erase_if(m_streams, belongs);
    std::erase_if(m_events, belongs);
    m_any = !m_streams.empty();
}

void StreamCaptures::record(EventId event, CUstream stream)
{
    const std::scoped_lock lock{m_mutex};
    if (const auto captured = m_streams.find(keyOf(stream)); captured != m_streams.end())
        m_events[event] = captured->second;
    else
        m_events.erase(event);
}

void StreamCaptures::wait(CUstream stream, EventId event)
{
    const std::scoped_lock lock{m_mutex};
    if (const auto captured = m_events.find(event); captured != m_events.end())
        m_streams.try_emplace(keyOf(stream), captured->second);
}

bool StreamCaptures::includes(CUstream stream) const
{
    const std::scoped_lock lock{m_mutex};
    return m_streams.contains(keyOf(stream));
}

} // namespace streamscope

#include "record/python/stack_table.h"

namespace streamscope {

StackTable::Frame StackTable::intern(const SourceFrame& frame)
{
    std::string text = frame.text();
    const std::scoped_lock lock{m_mutex};
    if (const auto known = m_frames.find(text); known != m_frames.end())
        return &*known;
    return takeRoom(text.size()) ? &*m_frames.insert(std::move(text)).first : nullptr;
}

const PythonStack* StackTable::intern(Key key)
{
    const std::scoped_lock lock{m_mutex};
    if (m_used * 2 > m_room && !m_stacks.contains(key))
        key = {{key.frames.front()}, key.activity};
    if (const auto known = m_stacks.find(key); known != m_stacks.end())
        return &known->second;
    SourceStack source{.activity = key.activity};
    for (const Frame text : key.frames) {
        if (auto frame = text != nullptr ? SourceFrame::fromText(*text) : std::nullopt)
            source.frames.push_back(std::move(*frame));
    }
    if (source.frames.empty())
        return nullptr;
    if (key.library != nullptr)
        source.library = SourceFrame::fromText(*key.library);
    PythonStack stack{.site = source.frames.front().text(),
                      .arguments = source.text(),
                      .label = key.activity == HostActivity::Unknown ? source.frames.front().function
                                                                     : std::string{nameOf(key.activity)}};
    if (!takeRoom(sizeof key + sizeof stack + stack.site.size() + stack.arguments.size()))
        return nullptr;
    m_isEmpty = false;
    return &m_stacks.emplace(key, std::move(stack)).first->second;
}

bool StackTable::takeRoom(std::size_t text)
{
    constexpr std::size_t node = 80;
    if (m_used >= m_room) {
        m_hasOverflowed = true;
        return false;
    }
    m_used += bytesOf(text + node);
    return true;
}

} // namespace streamscope

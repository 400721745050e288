#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace streamscope {

/// Tells a file's writer when to write the definitions of one kind, such as its strings. Each goes into the
/// first two chunks that use it, so that it outlasts either. A use after those leaves a copy owed, for a
/// reader that has lost all before that use. What only one chunk uses is never repeated.
class DefinitionCopies {
public:
    /// Notes a use in the chunk with this number. Returns whether to write the definition into it.
    bool use(std::size_t id, std::uint64_t chunk)
    {
        if (id >= m_entries.size())
            m_entries.resize(id + 1);
        Entry& entry = m_entries[id];
        if (isUsedIn(id, chunk))
            return false;
        entry.lastUse = static_cast<std::uint32_t>(chunk);
        if (entry.copies < copiesAtOnce) {
            ++entry.copies;
            return true;
        }
        if (!std::exchange(entry.isOwed, true))
            m_owed.push_back(id);
        return false;
    }

    bool isDefined(std::size_t id) const { return id < m_entries.size() && m_entries[id].copies > 0; }
    bool isUsedIn(std::size_t id, std::uint64_t chunk) const
    {
        return isDefined(id) && m_entries[id].lastUse == static_cast<std::uint32_t>(chunk);
    }

    /// It has changed, so that its copies no longer count.
    void forget(std::size_t id)
    {
        if (id < m_entries.size())
            m_entries[id].copies = 0;
    }

    /// The ids that are owed a copy, which the caller is to write.
    std::vector<std::size_t> takeOwed()
    {
        for (const std::size_t id : m_owed)
            m_entries[id].isOwed = false;
        return std::exchange(m_owed, {});
    }

private:
    static constexpr std::uint8_t copiesAtOnce = 2;

    struct Entry {
        std::uint32_t lastUse = 0;
        std::uint8_t copies = 0;
        bool isOwed = false;
    };

    std::vector<Entry> m_entries;
    std::vector<std::size_t> m_owed;
};

} // namespace streamscope

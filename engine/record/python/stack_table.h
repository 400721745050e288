#pragma once

#include "trace/stacks.h"

#include <atomic>
#include <map>
#include <mutex>
#include <set>

namespace streamscope {

/// A stack in the form in which a trace takes it.
struct PythonStack {
    std::string site;
    std::string arguments;
    std::string label; ///< The name of a sample.
};

/// The frames and stacks that a process has shown, each once. They last as long as the table, which is
/// bounded: past half of its room new stacks keep only their innermost frame, and past all of it nothing.
/// Any thread may call it.
class StackTable {
public:
    using Frame = const std::string*;
    struct Key {
        std::array<Frame, SourceStack::mostFrames> frames{}; ///< Innermost first, and then null.
        HostActivity activity = HostActivity::Unknown;
        Frame library = nullptr; ///< As in SourceStack.

        friend auto operator<=>(const Key&, const Key&) = default;
    };

    explicit StackTable(Bytes room) : m_room(room) {}

    /// Null for a new one once the table is full.
    Frame intern(const SourceFrame& frame);
    const PythonStack* intern(Key key);
    bool isEmpty() const { return m_isEmpty; }
    bool hasOverflowed() const { return m_hasOverflowed; }

private:
    bool takeRoom(std::size_t text);

    Bytes m_room;
    std::mutex m_mutex;
    Bytes m_used;
    std::set<std::string> m_frames;
    std::map<Key, PythonStack> m_stacks;
    std::atomic<bool> m_isEmpty = true;
    std::atomic<bool> m_hasOverflowed = false;
};

} // namespace streamscope

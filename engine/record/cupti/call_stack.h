#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace streamscope {

/// The native stacks of the thread that uses it. Unwinding takes about 5 µs, so it notes where each return
/// address lay. A later call from the same depth that finds them all in their places has the same stack.
class CallStacks {
public:
    /// In the form of protocol/raw_stack.h, as a permanentText(). Empty once a process has shown too many.
    std::string_view current();

private:
    /// What was found on the way here leads to a stack, or to the place to look at next.
    struct Node {
        const std::uintptr_t* place = nullptr;
        std::string_view stack;
        std::vector<std::pair<std::uintptr_t, std::size_t>> next; ///< By what `place` holds.
    };
    struct Unwound;

    const Node* recognise(std::uintptr_t depth) const;
    void remember(std::uintptr_t depth, const Unwound& unwound, std::string_view stack);

    std::vector<Node> m_nodes{1}; ///< The first goes by the depth.
};

} // namespace streamscope

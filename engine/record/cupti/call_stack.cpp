#include "record/cupti/call_stack.h"

#include "protocol/raw_stack.h"
#include "record/cupti/host_log.h"

#include <fmt/format.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

namespace streamscope {
namespace {

/// CUPTI, the driver and a framework's dispatcher take the first twenty or so.
constexpr std::size_t mostFrames = 48;
/// Of a process. Each takes a few KiB.
constexpr std::size_t mostStacks = 1U << 14U;
/// Of a thread.
constexpr std::size_t mostNodes = 1U << 15U;

using Addresses = std::array<std::uintptr_t, mostFrames>;

struct Frame {
    std::uintptr_t address = 0;
    std::string text;
};

/// Asks the system as little as it can, because the program is waiting.
std::string pathOf(const char* loadedName)
{
    std::error_code ignored;
    static const auto* const program =
        new std::string{std::filesystem::read_symlink("/proc/self/exe", ignored)};
    return *loadedName == '\0' ? *program : std::filesystem::absolute(loadedName, ignored).string();
}

int describeIfInside(dl_phdr_info* file, std::size_t /*size*/, void* data)
{
    auto& frame = *static_cast<Frame*>(data);
    const std::uintptr_t offset = frame.address - file->dlpi_addr;
    for (const auto& segment : std::span{file->dlpi_phdr, file->dlpi_phnum}) {
        if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz)
            continue;
        frame.text = fmt::format("{:x} {}\n", offset, pathOf(file->dlpi_name));
        return 1;
    }
    return 0;
}

std::string_view textOf(const Addresses& addresses)
{
    static auto* const mutex = new std::mutex;
    static auto* const known = new std::map<Addresses, std::string_view>;
    {
        const std::scoped_lock lock{*mutex};
        if (const auto found = known->find(addresses); found != known->end())
            return found->second;
        if (known->size() >= mostStacks)
            return {};
    }
    std::string text{rawStackPrefix};
    for (const std::uintptr_t returnAddress : std::span{addresses.begin(), std::ranges::find(addresses, 0)}) {
        Frame frame{returnAddress - 1};
        dl_iterate_phdr(describeIfInside, &frame);
        text += frame.text;
    }
    const std::scoped_lock lock{*mutex};
    return (*known)[addresses] = permanentText(text);
}

/// After an alloca() of another size, the place may lie between two variables.
[[gnu::no_sanitize_address]] std::uintptr_t onStack(const std::uintptr_t* place)
{
    return *place;
}

} // namespace

struct CallStacks::Unwound {
    std::uintptr_t depth = 0; ///< Frames below it are the unwinder's own.
    std::size_t count = 0;
    Addresses addresses{};
    std::array<const std::uintptr_t*, mostFrames> places{};

    static _Unwind_Reason_Code add(_Unwind_Context* frame, void* data)
    {
        auto& self = *static_cast<Unwound*>(data);
        const std::uintptr_t top = _Unwind_GetCFA(frame);
        if (self.count == 0 && top <= self.depth)
            return _URC_NO_REASON;
        if (_Unwind_GetIP(frame) == 0)
            return _URC_END_OF_STACK;
        self.addresses.at(self.count) = _Unwind_GetIP(frame);
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        self.places.at(self.count) = reinterpret_cast<const std::uintptr_t*>(top) - 1;
        return ++self.count < mostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
    }

    /// Whether each address lies where x86-64 pushes it, on one stack. A signal's frame or a fibre's does
    /// not.
    bool isPlain() const
    {
        constexpr std::uintptr_t largestFrame = 1U << 20U;
        std::uintptr_t below = depth;
        for (std::size_t index = 0; index < count; ++index) {
            const auto place = reinterpret_cast<std::uintptr_t>(places.at(index));
            if (place - below > largestFrame || onStack(places.at(index)) != addresses.at(index))
                return false;
            below = place;
        }
        return count > 0;
    }
};

[[gnu::noinline]] std::string_view CallStacks::current()
{
    const auto depth = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    if (const Node* known = recognise(depth))
        return known->stack;
    Unwound unwound{.depth = depth};
    _Unwind_Backtrace(Unwound::add, &unwound);
    const std::string_view stack = textOf(unwound.addresses);
    if (unwound.isPlain())
        remember(depth, unwound, stack);
    return stack;
}

/// From the inside out, so that a place is read only when the frames below it have shown that it is there.
const CallStacks::Node* CallStacks::recognise(std::uintptr_t depth) const
{
    const Node* node = m_nodes.data();
    for (std::uintptr_t found = depth;; found = onStack(node->place)) {
        const auto next = std::ranges::find(node->next, found, [](const auto& edge) { return edge.first; });
        if (next == node->next.end())
            return nullptr;
        node = &m_nodes[next->second];
        if (node->place == nullptr)
            return node;
    }
}

void CallStacks::remember(std::uintptr_t depth, const Unwound& unwound, std::string_view stack)
{
    if (m_nodes.size() >= mostNodes)
        m_nodes = {Node{}};
    std::size_t node = 0;
    for (std::size_t index = 0; index <= unwound.count; ++index) {
        const std::uintptr_t found = index == 0 ? depth : unwound.addresses.at(index - 1);
        const std::uintptr_t* place = index < unwound.count ? unwound.places.at(index) : nullptr;
        const auto& edges = m_nodes[node].next;
        if (const auto next = std::ranges::find(edges, found, [](const auto& edge) { return edge.first; });
            next != edges.end()) {
            node = next->second;
            if (m_nodes[node].place != place)
                return; // A frame whose size varies.
        } else {
            m_nodes.push_back({place, stack});
            m_nodes[node].next.emplace_back(found, m_nodes.size() - 1);
            node = m_nodes.size() - 1;
        }
    }
}

} // namespace streamscope

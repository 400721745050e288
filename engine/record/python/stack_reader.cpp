#include "record/python/stack_reader.h"

#include <algorithm>

namespace streamscope {
namespace {

/// Python's own limit is 1,000 unless raised. It also ends a walk that a torn read has sent round in a
/// circle.
constexpr int deepest = 1024;
constexpr Bytes mostRemembered = mebibyte * 8;
constexpr Bytes rememberedEntry = bytesOf(sizeof(StackTable::Key) + 32);
/// From FRAME_OWNED_BY_CSTACK, or in 3.14 FRAME_OWNED_BY_INTERPRETER, a frame has no code of the program's.
constexpr std::uint8_t firstShimOwner = 3;
/// In 3.14 a frame's reference to its code has flags in these bits.
constexpr Address tagBits = 3;

std::size_t frameSizeIn(const PythonLayout& layout)
{
    if (layout.frameOwner != PythonLayout::absent)
        return layout.frameOwner + 1;
    return layout.frameInstruction + (layout.minor >= 11 ? sizeof(Address) : sizeof(int));
}

} // namespace

Sighting StackReader::readOwn(Address threadState, LibraryLine line)
{
    // No pointer is followed unguarded until a whole stack has shown that the layout holds.
    if (m_table.isEmpty()) {
        const Sighting guarded = readOther(threadState, pthread_self());
        if (m_table.isEmpty())
            return guarded;
    }
    forgetIfFull();
    if (!walkOwn(threadState))
        return {};
    for (RawFrame& frame : m_frames) {
        const std::optional<CodeHead> head = CodeHead::of(m_python, pointerTo(frame.object));
        if (!head)
            continue;
        if (const auto known = m_codes.find(frame.object);
            known != m_codes.end() && known->second.object.isCopyOf(*head))
            frame.code = &known->second;
        else if (std::optional<CodeObject> object = CodeObject::read(m_python, m_memory, *head))
            frame.code = keep(frame.object, std::move(*object));
    }
    return summarize(HostActivity::Unknown, line);
}

bool StackReader::walkOwn(Address threadState)
{
    const PythonLayout& layout = m_python.layout;
    // At exit Python frees the state of a daemon thread that is in a call, though not its frames or their
    // code. So what the state held counts only if the exit had still not begun after it was read.
    if (m_python.isFinalizing() != 0)
        return false;
    const auto owner = valueAt<pthread_t>(pointerTo(threadState), layout.threadId);
    auto frame = valueAt<Address>(pointerTo(threadState), layout.threadFrame);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (m_python.isFinalizing() != 0 || owner != pthread_self())
        return false;
    if (layout.cFrameFrame != PythonLayout::absent && frame != 0) {
        frame = valueAt<Address>(pointerTo(frame), layout.cFrameFrame); // An idle thread's is in its state.
        std::atomic_thread_fence(std::memory_order_acquire);
        if (m_python.isFinalizing() != 0)
            return false;
    }
    m_frames.clear();
    for (int depth = 0; frame != 0 && depth < deepest; ++depth)
        frame = follow(pointerTo(frame), m_frames);
    return true;
}

Sighting StackReader::readOther(Address threadState, pthread_t thread, HostActivity known)
{
    forgetIfFull();
    if (!walkGuarded(threadState, thread, m_frames))
        return {};
    std::unordered_map<Address, CodeObject> unconfirmed;
    for (RawFrame& frame : m_frames) {
        if (unconfirmed.contains(frame.object))
            continue;
        const std::optional<CodeHead> head = CodeHead::read(m_python, m_memory, frame.object);
        if (!head)
            return {};
        if (const auto kept = m_codes.find(frame.object);
            kept != m_codes.end() && kept->second.object.isCopyOf(*head, m_memory))
            frame.code = &kept->second;
        else if (std::optional<CodeObject> object = CodeObject::read(m_python, m_memory, *head))
            unconfirmed.emplace(frame.object, std::move(*object));
    }
    // Code that was freed meanwhile may point to any of the program's strings, which must not get into a
    // trace. So new code counts only if it is still running, and still the same, after its names were read.
    if (std::vector<RawFrame> later; !unconfirmed.empty() && walkGuarded(threadState, thread, later)) {
        for (auto& [address, object] : unconfirmed) {
            const std::optional<CodeHead> head = CodeHead::read(m_python, m_memory, address);
            if (std::ranges::count(later, address, &RawFrame::object) == 0 || !head ||
                !object.isCopyOf(*head, m_memory))
                continue;
            Code* const code = keep(address, std::move(object));
            for (RawFrame& frame : m_frames)
                frame.code = frame.object == address ? code : frame.code;
        }
    }
    return summarize(known, LibraryLine::Omit);
}

bool StackReader::walkGuarded(Address threadState, pthread_t thread, std::vector<RawFrame>& frames) const
{
    const PythonLayout& layout = m_python.layout;
    std::array<char, 192> bytes{};
    if (m_python.isFinalizing() != 0 ||
        !m_memory.read(threadState, std::span{bytes}.first(layout.threadId + sizeof thread)) ||
        valueAt<pthread_t>(bytes.data(), layout.threadId) != thread)
        return false;
    auto frame = valueAt<Address>(bytes.data(), layout.threadFrame);
    if (layout.cFrameFrame != PythonLayout::absent)
        frame = m_memory.read<Address>(frame + layout.cFrameFrame).value_or(0);
    frames.clear();
    for (int depth = 0; frame != 0 && depth < deepest; ++depth) {
        if (!m_memory.read(frame, std::span{bytes}.first(frameSizeIn(layout))))
            return false;
        frame = follow(bytes.data(), frames);
    }
    return true;
}

Address StackReader::follow(const void* frame, std::vector<RawFrame>& frames) const
{
    const PythonLayout& layout = m_python.layout;
    const bool isShim = layout.frameOwner != PythonLayout::absent &&
                        valueAt<std::uint8_t>(frame, layout.frameOwner) >= firstShimOwner;
    const Address code = isShim ? 0 : valueAt<Address>(frame, layout.frameCode) & ~tagBits;
    if (code != 0) {
        const std::int64_t offset =
            layout.minor >= 11
                ? static_cast<std::int64_t>(valueAt<Address>(frame, layout.frameInstruction) - code -
                                            layout.codeSize)
                : std::int64_t{valueAt<int>(frame, layout.frameInstruction)} * (layout.minor == 10 ? 2 : 1);
        frames.push_back({code, offset});
    }
    return valueAt<Address>(frame, layout.framePrevious);
}

StackReader::Code* StackReader::keep(Address address, CodeObject object)
{
    m_remembered += bytesOf(object.size());
    return &m_codes.insert_or_assign(address, Code{std::move(object)}).first->second;
}

void StackReader::forgetIfFull()
{
    if (m_remembered < mostRemembered)
        return;
    m_codes.clear();
    m_stacks.clear();
    m_remembered = {};
}

StackTable::Frame StackReader::textOf(const RawFrame& frame)
{
    const auto [place, isNew] = frame.code->frames.try_emplace(frame.offset);
    if (isNew) {
        place->second = m_table.intern(frame.code->object.frameAt(m_python.layout.minor, frame.offset));
        m_remembered += rememberedEntry;
    }
    return place->second;
}

Sighting StackReader::summarize(HostActivity known, LibraryLine line)
{
    std::erase_if(m_frames, [](const RawFrame& frame) { return frame.code == nullptr; });
    Sighting sighting;
    StackTable::Key key{.activity = known};
    CodeOrigin shown = CodeOrigin::Hidden;
    for (const RawFrame& frame : m_frames) {
        const CodeRole& role = frame.code->object.role();
        shown = std::min(shown, role.origin);
        key.activity = std::max(key.activity, role.activity);
        sighting.runsBackward = sighting.runsBackward || role.runsBackward;
    }
    if (shown == CodeOrigin::Hidden)
        return {};
    sighting.idles = m_frames.front().code->object.role().idles;
    sighting.mayServeAnother =
        shown >= CodeOrigin::Framework && !m_frames.back().code->object.role().startsThread;

    std::size_t count = 0;
    for (const RawFrame& frame : m_frames) {
        const CodeRole& role = frame.code->object.role();
        if (role.origin != shown) {
            if (line == LibraryLine::Name && count == 0 && key.library == nullptr && role.waitsUnasked)
                key.library = textOf(frame);
            continue;
        }
        const StackTable::Frame text = key.frames.at(count++) = textOf(frame);
        if (text == nullptr || count == key.frames.size())
            break;
    }
    const auto [stack, isNew] = m_stacks.try_emplace(key);
    if (isNew) {
        stack->second = m_table.intern(key);
        m_remembered += rememberedEntry;
    }
    sighting.stack = stack->second;
    return sighting;
}

std::size_t StackReader::KeyHash::operator()(const StackTable::Key& key) const
{
    std::size_t hash = indexOf(key.activity) + reinterpret_cast<Address>(key.library);
    for (const StackTable::Frame frame : key.frames)
        hash = hash * 31 + reinterpret_cast<Address>(frame);
    return hash;
}

} // namespace streamscope

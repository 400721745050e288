#include "formats/import/chrome_event.h"

#include <cstring>
#include <utility>

namespace streamscope::chrome {
namespace {

using json::Cursor;
using json::Raw;

struct Key {
    std::string_view name;
    Field field;
};

constexpr auto eventKeys = std::to_array<Key>({
    {"ph", Field::Phase},
    {"cat", Field::Category},
    {"name", Field::Name},
    {"pid", Field::Pid},
    {"tid", Field::Tid},
    {"ts", Field::Start},
    {"dur", Field::Length},
    {"s", Field::Scope},
    {"id", Field::Id},
    {"args", Field::Args},
});

constexpr auto argumentKeys = std::to_array<Key>({
    {"name", Field::Label},
    {"device", Field::Device},
    {"inDevice", Field::Device},
    {"stream", Field::Stream},
    {"correlation", Field::Correlation},
    {"correlation_id", Field::Correlation},
    {"cbid", Field::CallNumber},
    {"grid", Field::Grid},
    {"block", Field::Block},
    {"registers per thread", Field::Registers},
    {"shared memory", Field::SharedMemory},
    {"bytes", Field::Size},
    {"Bytes", Field::Size},
    {"graph id", Field::Graph},
    {"channel", Field::Channel},
    {"channel_type", Field::ChannelType},
    {"wait_on_stream", Field::WaitedStream},
    {"wait_on_cuda_event_record_corr_id", Field::WaitedRecord},
    {"wait_on_cuda_event_id", Field::WaitedEvent},
    {"event_id", Field::Event},
    {"Device Type", Field::AllocatorType},
    {"Device Id", Field::AllocatorDevice},
    {"Total Allocated", Field::Allocated},
    {"Total Reserved", Field::Reserved},
    {"Addr", Field::Address},
    {"kernel_details", Field::KernelDetails},
    {"memcpy_details", Field::CopyDetails},
    {"memset_details", Field::MemsetDetails},
    {"process", Field::Process},
    {"thread", Field::Thread},
    {"direction", Field::Direction},
    {"from memory", Field::Source},
    {"to memory", Field::Destination},
    {"hardware queue", Field::Channel},
    {"thread_local serial", Field::ThreadLocal},
    {"call site", Field::Site},
    {"call stack", Field::Stack},
    {"certainty", Field::Certainty},
    {"release threshold", Field::ReleaseThreshold},
});

Field fieldNamed(std::span<const Key> keys, Raw name)
{
    const auto key = std::ranges::find(keys, name, &Key::name);
    return key == keys.end() ? Field::Ignored : key->field;
}

constexpr std::size_t mostJoints = 4096;
constexpr std::size_t longestJoint = 256;
constexpr int mostAlternatives = 24;

} // namespace

/// The text from the end of one value to the start of the next, or to the end of the event.
struct EventParser::Joint {
    enum class Place : std::uint8_t { Before, InEvent, InArguments, After };
    static constexpr std::size_t block = 32;

    /// The slow way: parses what follows this joint's value.
    Joint parseNext(Cursor& cursor) const
    {
        Place now = place;
        bool mayHaveKey = now == Place::Before;
        if (mayHaveKey) {
            cursor.expect('{');
            now = Place::InEvent;
        }
        while (!cursor.failed()) {
            mayHaveKey = mayHaveKey || cursor.accept(',');
            if (cursor.accept('}')) {
                if (std::exchange(now, Place::InEvent) == Place::InEvent)
                    break;
                mayHaveKey = false;
                continue;
            }
            if (!mayHaveKey)
                cursor.fail();
            const Raw key = cursor.key();
            const Field named =
                now == Place::InEvent ? fieldNamed(eventKeys, key) : fieldNamed(argumentKeys, key);
            cursor.peek();
            // "Input dims" is how early releases of PyTorch spell it.
            const std::size_t kept = argumentIndex(key == "Input dims" ? "Input Dims" : key);
            if (named == Field::Ignored && now == Place::InArguments && kept < argumentNames.size())
                return {.keptBit = 1U << kept,
                        .slot = static_cast<std::uint8_t>(Event::mostFields + kept),
                        .place = now};
            if (named != Field::Args || !cursor.accept('{'))
                return {.slot = static_cast<std::uint8_t>(named), .field = named, .place = now};
            now = Place::InArguments;
        }
        return {.place = Place::After};
    }

    [[gnu::always_inline]] bool matches(const Cursor& cursor) const
    {
        const char* const at = cursor.position();
#ifdef __SSE2__
        const auto equalBytes = [&](std::size_t offset) {
            const auto load = [offset](const char* from) {
                return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + offset));
            };
            return static_cast<std::uint32_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(load(at), load(head.data()))))
                   << offset;
        };
        if ((~(equalBytes(0) | equalBytes(block / 2)) & headMask) != 0)
            return false;
#else
        if (std::memcmp(at, head.data(), std::min<std::size_t>(length, block)) != 0)
            return false;
#endif
        return length <= block || cursor.rest().substr(block).starts_with(tail);
    }

    std::array<char, block> head{};
    std::uint32_t headMask = 0; ///< A bit for each byte of `head` that counts.
    std::uint32_t keptBit = 0;  ///< For Event::keptArguments().
    std::uint16_t length = 0;
    std::uint8_t slot = 0; ///< Where an Event holds the value that follows.
    Field field = Field::Ignored;
    Place place = Place::Before;
    Joint* next = nullptr;        ///< What has followed this joint's value,
    Joint* alternative = nullptr; ///< and what else has stood in this joint's place.
    std::string tail;
};

EventParser::EventParser() : m_joints(2)
{
    m_joints.reserve(mostJoints); // They point at each other.
}

EventParser::~EventParser() = default;

EventParser::Joint* EventParser::learn(Joint& last, Cursor& cursor)
{
    const char* const start = cursor.position();
    Joint joint = last.parseNext(cursor);
    Joint& spare = m_joints[1];
    // `"args": ` before something that is no object cannot be told by its text from `"args": {`.
    if (cursor.failed() || &last == &spare || m_joints.size() == mostJoints || joint.field == Field::Args ||
        cursor.position() - start > std::ptrdiff_t{longestJoint})
        return &(spare = joint);
    const Raw text{start, cursor.position()};
    const std::size_t inHead = text.copy(joint.head.data(), Joint::block);
    joint.headMask = ~std::uint32_t{0} >> (Joint::block - inHead);
    joint.tail = text.substr(inHead);
    joint.length = static_cast<std::uint16_t>(text.size());
    joint.alternative = last.next;
    return last.next = &m_joints.emplace_back(joint);
}

void EventParser::parse(Cursor& shared, Event& event)
{
    if (m_joints.size() == mostJoints) {
        m_joints.clear();
        m_joints.resize(2);
    }
    Cursor cursor = shared; // A local one stays in registers.
    std::uint64_t present = 0;
    std::uint32_t kept = 0;
    for (Joint* last = m_joints.data();;) {
        Joint* joint = last->next;
        for (int tried = 1; joint != nullptr && !joint->matches(cursor); ++tried)
            joint = tried < mostAlternatives ? joint->alternative : nullptr;
        if (joint != nullptr) [[likely]] {
            cursor.moveTo(cursor.position() + joint->length);
        } else {
            shared = cursor;
            joint = learn(*last, shared);
            cursor = shared;
        }
        if (joint->place == Joint::Place::After)
            break;
        // Two phases are two events that lost the bytes between them.
        if ((present & Event::bit(joint->field) & Event::bit(Field::Phase)) != 0) [[unlikely]]
            cursor.fail();
        present |= Event::bit(joint->field);
        kept |= joint->keptBit;
        event.m_values[joint->slot] = cursor.value();
        last = joint;
    }
    event.m_present = present;
    event.m_kept = kept;
    shared = cursor;
}

} // namespace streamscope::chrome

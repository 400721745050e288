#pragma once

#include "formats/import/json_cursor.h"
#include "trace/arguments.h"

namespace streamscope::chrome {

/// The members of an event, and of its `args`, that an importer reads.
enum class Field : std::uint8_t {
    Ignored,
    Phase,
    Category,
    Name,
    Pid,
    Tid,
    Start,
    Length,
    Scope,
    Id,
    Args,
    // PyTorch's arguments.
    Label,
    Device,
    Stream,
    Correlation,
    CallNumber,
    Grid,
    Block,
    Registers,
    SharedMemory,
    Size,
    Graph,
    Channel,
    ChannelType,
    WaitedStream,
    WaitedRecord,
    WaitedEvent,
    Event,
    AllocatorType,
    AllocatorDevice,
    Allocated,
    Reserved,
    Address,
    // XLA's.
    KernelDetails,
    CopyDetails,
    MemsetDetails,
    // Those that only our own export has.
    Process,
    Thread,
    Direction,
    Source,
    Destination,
    ThreadLocal,
    Site,
    Stack,
    Certainty,
    ReleaseThreshold,
};

/// Its texts last as long as the text that it was parsed from.
class Event {
public:
    bool has(Field field) const { return (m_present & bit(field)) != 0; }
    /// Whether it has this field or any that is listed after it.
    bool hasAnyFrom(Field first) const { return m_present >= bit(first); }
    /// Empty where the event lacks it.
    json::Raw operator[](Field field) const { return has(field) ? m_values[indexOf(field)] : json::Raw{}; }
    std::int64_t number(Field field, std::int64_t otherwise = 0) const
    {
        return has(field) ? json::integer(m_values[indexOf(field)]).value_or(otherwise) : otherwise;
    }
    void replace(Field field, json::Raw text) { m_values[indexOf(field)] = text; }
    /// A bit for each of argumentNames that it has, but for `name`, which is Field::Label.
    std::uint32_t keptArguments() const { return m_kept; }
    json::Raw keptArgument(std::size_t index) const { return m_values[mostFields + index]; }

private:
    friend class EventParser;

    static constexpr std::size_t mostFields = 64;
    static_assert(argumentNames.size() <= 32);

    static constexpr std::uint64_t bit(Field field) { return std::uint64_t{1} << indexOf(field); }

    std::uint64_t m_present = 0;
    std::uint32_t m_kept = 0;
    std::array<json::Raw, mostFields + argumentNames.size()> m_values;
};

/// A profiler prints all events of a kind from one template, so the text between two values, such as
/// `, "pid": `, is nearly always what stood there in an earlier event. Most of a trace is such text. The
/// parser learns the templates as a tree, and compares whole blocks of bytes with it instead of parsing them.
class EventParser {
public:
    EventParser();
    ~EventParser();
    EventParser(const EventParser&) = delete;
    EventParser& operator=(const EventParser&) = delete;

    /// Reads the object at the cursor, or makes the cursor fail.
    void parse(json::Cursor& shared, Event& event);

private:
    struct Joint;
    Joint* learn(Joint& last, json::Cursor& cursor);

    /// The first is the root, and the second stands for any joint that is not remembered.
    std::vector<Joint> m_joints;
};

} // namespace streamscope::chrome

#include "record/inject/nvtx_payloads.h"

#include "record/inject/nvtx_ranges.h"
#include "record/inject/process_state.h"

#include <cstring>
#include <span>

namespace streamscope {
namespace {

constexpr std::uint16_t payloadModule = 2;
/// The version whose schemas are laid out as below.
constexpr std::uint16_t knownCompatibility = 0x0104;

enum class Slot : std::uint8_t { RegisterSchema = 0, Mark = 2, Push, Pop, Start, End };

struct Payload {
    std::uint64_t schema;
    std::size_t size;
    const char* bytes;
};

struct SchemaEntry {
    static constexpr std::uint64_t isPointer = 1U << 1U;
    static constexpr std::uint64_t isMessage = 1U << 10U;
    static constexpr std::uint64_t textType = 75;
    static constexpr std::uint64_t utf8Type = 76;
    static constexpr std::uint64_t registeredTextType = 80;

    std::uint64_t flags;
    std::uint64_t type;
    const char* name;
    const char* description;
    std::uint64_t length;
    std::uint64_t offset; ///< 0 for the first, and where it is left to the tool.
    const void* semantics;
    const void* reserved;
};

struct Schema {
    static constexpr std::uint64_t hasName = 1U << 1U;
    static constexpr std::uint64_t hasEntries = 1U << 4U | 1U << 5U;
    static constexpr std::uint64_t hasId = 1U << 8U;

    std::uint64_t fields;
    const char* name;
    std::uint64_t type;
    std::uint64_t flags;
    const SchemaEntry* entries;
    std::size_t entryCount;
    std::size_t size;
    std::size_t alignment;
    std::uint64_t id;
};

/// The place of a pointer to the event's name, where the schema says it.
std::optional<std::size_t> messageOffsetIn(const Schema& schema)
{
    if ((schema.fields & Schema::hasEntries) != Schema::hasEntries || schema.entries == nullptr)
        return std::nullopt;
    for (const SchemaEntry& entry : std::span{schema.entries, schema.entryCount}) {
        const bool isText = entry.type == SchemaEntry::textType || entry.type == SchemaEntry::utf8Type;
        const bool pointsToText =
            isText ? entry.flags == (SchemaEntry::isMessage | SchemaEntry::isPointer)
                   : entry.flags == SchemaEntry::isMessage && entry.type == SchemaEntry::registeredTextType;
        if (pointsToText && (entry.offset != 0 || &entry == schema.entries))
            return entry.offset;
    }
    return std::nullopt;
}

std::uint64_t registerSchema(RangeDomain domain, const Schema* schema) noexcept
{
    if (schema == nullptr)
        return 0;
    ProcessState& state = *ProcessState::current();
    const bool hasName = (schema->fields & Schema::hasName) != 0 && schema->name != nullptr;
    const PayloadNaming naming{state.rangeNames.keep(hasName ? schema->name : "range"),
                               messageOffsetIn(*schema)};
    constexpr std::uint64_t firstChosenByTools = std::uint64_t{1} << 32U;
    const std::scoped_lock lock{state.schemaMutex};
    const std::uint64_t id =
        (schema->fields & Schema::hasId) != 0 ? schema->id : firstChosenByTools + state.schemas.size();
    state.schemas.insert_or_assign({domain, id}, naming);
    return id;
}

std::string_view nameOf(RangeDomain domain, std::span<const Payload> payloads)
{
    ProcessState& state = *ProcessState::current();
    const std::scoped_lock lock{state.schemaMutex};
    std::string_view name = "range";
    for (const Payload& payload : payloads) {
        const auto schema = state.schemas.find({domain, payload.schema});
        if (schema == state.schemas.end())
            continue;
        const auto [schemaName, offset] = schema->second;
        const char* message = nullptr;
        if (offset && payload.bytes != nullptr && *offset + sizeof message <= payload.size)
            std::memcpy(static_cast<void*>(&message), payload.bytes + *offset, sizeof message);
        if (message != nullptr)
            return state.rangeNames.keep(message);
        name = schemaName;
    }
    return name;
}

template <auto function>
auto named(RangeDomain domain, const Payload* payloads, std::size_t count) noexcept
{
    return function(domain, nameOf(domain, {payloads, payloads != nullptr ? count : 0}));
}

} // namespace

bool takeOverNvtxExtension(const NvtxExtension& extension) noexcept
{
    if (ProcessState::current() == nullptr || extension.module != payloadModule ||
        extension.segmentCount == 0 || extension.segments->slotCount <= indexOf(Slot::End))
        return false;
    const auto set = [&](Slot slot, auto* function) {
        extension.segments->slots[indexOf(slot)] = reinterpret_cast<std::intptr_t>(function);
    };
    if (extension.compatibility == knownCompatibility)
        set(Slot::RegisterSchema, &registerSchema);
    set(Slot::Mark, &named<nvtx::mark>);
    set(Slot::Push, &named<nvtx::push>);
    set(Slot::Start, &named<nvtx::start>);
    set(Slot::Pop, +[](RangeDomain domain, const Payload*, std::size_t) { return nvtx::pop(domain); });
    set(
        Slot::End,
        +[](RangeDomain domain, std::uint64_t id, const Payload*, std::size_t) { nvtx::end(domain, id); });
    return true;
}

} // namespace streamscope

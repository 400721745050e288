#include "record/inject/nvtx_payloads.h"

#include "record/inject/nvtx_ranges.h"
#include "record/inject/process_state.h"

#include <cstring>
#include <span>

namespace streamscope {
namespace {

constexpr std::uint16_t payloadModule = 2;
/// The versions whose schemas are laid out as below.
constexpr std::array<std::uint16_t, 2> knownCompatibilities{0x0103, 0x0104};

enum class Slot : std::uint8_t { RegisterSchema = 0, Mark = 2, Push, Pop, Start, End };

struct Payload {
    std::uint64_t schema;
    std::size_t size;
    const char* bytes;
};

struct SchemaEntry {
    static constexpr std::uint64_t isPointer = 1U << 1U;
    static constexpr std::uint64_t isMessage = 1U << 10U;
    static constexpr std::uint64_t intType = 5;
    static constexpr std::uint64_t uint64Type = 18;
    static constexpr std::uint64_t sizeType = 22;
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

void findNumbers(const Schema& schema, PayloadNaming& naming)
{
    if ((schema.fields & Schema::hasEntries) != Schema::hasEntries || schema.entries == nullptr)
        return;
    const auto& names = enumNames<NcclField>;
    for (const SchemaEntry& entry : std::span{schema.entries, schema.entryCount}) {
        const auto* const known = std::ranges::find(names, entry.name != nullptr ? entry.name : "");
        const bool isWide = entry.type == SchemaEntry::uint64Type || entry.type == SchemaEntry::sizeType;
        if (known != names.end() && entry.flags == 0 && (isWide || entry.type == SchemaEntry::intType) &&
            (entry.offset != 0 || &entry == schema.entries))
            naming.numbers.at(known - names.begin()) = {entry.offset,
                                                        isWide ? sizeof(std::uint64_t) : sizeof(int)};
    }
}

std::uint64_t registerSchema(RangeDomain domain, const Schema* schema) noexcept
{
    if (schema == nullptr)
        return 0;
    ProcessState& state = *ProcessState::current();
    const bool hasName = (schema->fields & Schema::hasName) != 0 && schema->name != nullptr;
    PayloadNaming naming{state.rangeNames.keep(hasName ? schema->name : "range"), messageOffsetIn(*schema)};
    findNumbers(*schema, naming);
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
        const auto& [schemaName, offset, numbers] = schema->second;
        const char* message = nullptr;
        if (offset && payload.bytes != nullptr && *offset + sizeof message <= payload.size)
            std::memcpy(static_cast<void*>(&message), payload.bytes + *offset, sizeof message);
        if (message != nullptr)
            return state.rangeNames.keep(message);
        name = schemaName;
    }
    return name;
}

NcclFields numbersIn(RangeDomain domain, std::span<const Payload> payloads)
{
    ProcessState& state = *ProcessState::current();
    const std::scoped_lock lock{state.schemaMutex};
    NcclFields fields;
    for (const Payload& payload : payloads) {
        const auto schema = state.schemas.find({domain, payload.schema});
        if (schema == state.schemas.end() || payload.bytes == nullptr)
            continue;
        for (std::size_t field = 0; field < fields.size(); ++field) {
            const auto [offset, size] = schema->second.numbers.at(field);
            if (size > 0 && size <= payload.size && offset <= payload.size - size)
                std::memcpy(&fields.at(field).emplace(0), payload.bytes + offset, size); // Little-endian.
        }
    }
    return fields;
}

/// NCCL says what a communicator is as the range that made it ends.
int popWithPayloads(RangeDomain domain, const Payload* payloads, std::size_t count) noexcept
{
    ProcessState::current()->nccl.learn(numbersIn(domain, {payloads, payloads != nullptr ? count : 0}));
    return nvtx::pop(domain);
}

template <auto function>
auto named(RangeDomain domain, const Payload* payloads, std::size_t count) noexcept
{
    return function(domain, nameOf(domain, {payloads, payloads != nullptr ? count : 0}));
}

} // namespace

std::string_view argumentsInPayloads(const void* domain, std::string_view range, const void* payloads,
                                     std::size_t count) noexcept
{
    const NcclFields fields = numbersIn(domain, {static_cast<const Payload*>(payloads), count});
    NcclPayloads& nccl = ProcessState::current()->nccl;
    nccl.learn(fields);
    return nccl.argumentsOf(range, fields);
}

bool takeOverNvtxExtension(const NvtxExtension& extension) noexcept
{
    if (ProcessState::current() == nullptr || extension.module != payloadModule ||
        extension.segmentCount == 0 || extension.segments->slotCount <= indexOf(Slot::End))
        return false;
    const auto set = [&](Slot slot, auto* function) {
        extension.segments->slots[indexOf(slot)] = reinterpret_cast<std::intptr_t>(function);
    };
    if (std::ranges::count(knownCompatibilities, extension.compatibility) > 0)
        set(Slot::RegisterSchema, &registerSchema);
    set(Slot::Mark, &named<nvtx::mark>);
    set(Slot::Push, &named<nvtx::push>);
    set(Slot::Start, &named<nvtx::start>);
    set(Slot::Pop, &popWithPayloads);
    set(
        Slot::End,
        +[](RangeDomain domain, std::uint64_t id, const Payload*, std::size_t) { nvtx::end(domain, id); });
    return true;
}

} // namespace streamscope

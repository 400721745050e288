#include "formats/import/chrome_details.h"

#include "trace/stacks.h"

#include <utility>

namespace streamscope::chrome {
namespace {

using json::Raw;

template <typename Value>
struct Word {
    std::string_view text;
    Value meaning;
};

constexpr auto categories = std::to_array<Word<Category>>({
    {"kernel", Category::Kernel},
    {"cuda_runtime", Category::RuntimeCall},
    {"cpu_op", Category::Range},
    {"python_function", Category::Range},
    {"cuda_driver", Category::DriverCall},
    {"gpu_memcpy", Category::Copy},
    {"gpu_memset", Category::Memset},
    {"user_annotation", Category::Range},
    {"cuda_sync", Category::Sync},
    {"cuda_event", Category::Sync},
    {"overhead", Category::Overhead},
    {"gpu_user_annotation", Category::Restated},
    {"cuda_profiler_range", Category::Restated},
    {"trace", Category::Restated},
    {"memcpy", Category::Copy},
    {"memset", Category::Memset},
    {"runtime", Category::RuntimeCall},
    {"operator", Category::Range},
    {"host_callback", Category::Callback},
    {"gpu_memory", Category::Memory},
    {"gpu_pool", Category::Pool},
});

// In lower case, as PyTorch (A is an array), XLA and ROCm write them.
constexpr auto directions = std::to_array<Word<CopyDirection>>({
    {"htod", CopyDirection::HostToDevice},
    {"dtoh", CopyDirection::DeviceToHost},
    {"dtod", CopyDirection::DeviceToDevice},
    {"htoh", CopyDirection::HostToHost},
    {"ptop", CopyDirection::Peer},
    {"htoa", CopyDirection::HostToDevice},
    {"atoh", CopyDirection::DeviceToHost},
    {"atoa", CopyDirection::DeviceToDevice},
    {"atod", CopyDirection::DeviceToDevice},
    {"dtoa", CopyDirection::DeviceToDevice},
    {"h2d", CopyDirection::HostToDevice},
    {"d2h", CopyDirection::DeviceToHost},
    {"d2d", CopyDirection::DeviceToDevice},
    {"h2h", CopyDirection::HostToHost},
    {"p2p", CopyDirection::Peer},
    {"hosttodevice", CopyDirection::HostToDevice},
    {"devicetohost", CopyDirection::DeviceToHost},
    {"devicetodevice", CopyDirection::DeviceToDevice},
});

constexpr auto memoryKinds = std::to_array<Word<MemoryKind>>({
    {"pageable", MemoryKind::Pageable},
    {"pinned", MemoryKind::Pinned},
    {"device", MemoryKind::Device},
    {"array", MemoryKind::Device},
    {"managed", MemoryKind::Managed},
});

CopyDirection directionIn(std::string_view lowercaseName)
{
    const auto* const word =
        std::ranges::find_if(directions, [=](auto known) { return contains(lowercaseName, known.text); });
    return word == directions.end() ? CopyDirection::Unknown : word->meaning;
}

MemoryKind memoryKindAt(std::string_view text)
{
    const auto* const word =
        std::ranges::find_if(memoryKinds, [=](auto known) { return text.starts_with(known.text); });
    return word == memoryKinds.end() ? MemoryKind::Unknown : word->meaning;
}

std::string_view after(std::string_view text, std::string_view mark)
{
    const std::size_t at = text.find(mark);
    return at == std::string_view::npos ? std::string_view{} : text.substr(at + mark.size());
}

/// One value from XLA's "regs:25 grid:1024,1,1".
std::string_view xlaValue(Raw details, std::string_view key)
{
    const std::string_view rest = after(details, key);
    return rest.substr(0, rest.find_first_of(" \\"));
}

std::int64_t xlaNumber(Raw details, std::string_view key)
{
    return json::integer(xlaValue(details, key)).value_or(0);
}

/// From sizes that are written in any way: "[33.0, 1e0, 1]", or "[1,024, 1, 1]" under a locale.
Extent3 extentOfAnyNumbers(Raw text)
{
    std::string bare{text};
    std::erase_if(bare, [](char c) { return contains("[]()\"", {&c, 1}); });
    std::array<std::uint32_t, 3> sizes{};
    const bool hasInnerCommas = std::cmp_greater_equal(std::ranges::count(bare, ','), sizes.size());
    for (std::size_t at = 0; at < bare.size(); ++at) {
        if (bare[at] == ',' && !(hasInnerCommas && json::isDigit(bare[at + 1])))
            bare[at] = ';';
    }
    const std::vector<Raw> parts = split(bare, ';');
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        sizes[axis] = axis < parts.size() ? plausibleCount(json::integer(parts[axis]).value_or(0)) : 0;
        if (sizes[axis] == 0)
            return {};
    }
    return {sizes[0], sizes[1], sizes[2]};
}

/// From "[8, 16, 1]" or "8,16,1".
Extent3 extentOf(Raw text)
{
    constexpr std::int64_t tooLarge = std::int64_t{1} << 40;
    std::array<std::int64_t, 3> sizes{};
    std::size_t axis = 0;
    for (const char c : text) {
        if (json::isDigit(c))
            sizes[axis] = std::min(sizes[axis] * 10 + (c - '0'), tooLarge);
        else if (c == ',' ? ++axis == sizes.size() : c != '[' && c != ']' && !json::isSpace(c))
            return extentOfAnyNumbers(text);
    }
    return {plausibleCount(sizes[0]), plausibleCount(sizes[1]), plausibleCount(sizes[2])};
}

/// Where CUPTI does not know the channel, its type is 0.
ChannelId channelOf(const Event& event)
{
    const std::int64_t channel = event.number(Field::Channel, -1);
    const bool isKnown =
        channel >= 0 && channel < std::int64_t{noIndex} && event.number(Field::ChannelType, 1) != 0;
    return isKnown ? static_cast<ChannelId>(channel) : ChannelId::Unknown;
}

/// "MemcpyH2D", "MEMCPYHtoD" or "MemcpyOther", in lower case.
bool isXlaCopy(std::string_view name)
{
    const std::string_view rest = name.starts_with("memcpy") ? name.substr(6) : std::string_view{};
    return (rest.size() == 3 && rest[1] == '2') || (rest.size() == 4 && rest.substr(1, 2) == "to") ||
           rest == "other";
}

} // namespace

Category categoryOf(Raw category)
{
    const auto* known = std::ranges::find(categories, category, &Word<Category>::text);
    if (known == categories.end() && !category.empty())
        known = std::ranges::find(categories, lowercase(trimmed(category)), &Word<Category>::text);
    return known == categories.end() ? Category::Unknown : known->meaning;
}

StringId internText(Raw text, TraceDraft& draft)
{
    return text.find('\\') == Raw::npos ? draft.name(text) : draft.name(json::unescaped(text));
}

SpanDetail pytorchWork(SpanKind kind, const Event& event, TraceDraft& draft)
{
    SpanDetail detail{
        .kind = kind, .channel = channelOf(event), .graph = plausibleCount(event.number(Field::Graph))};
    const Raw name = event[Field::Name];
    if (kind == SpanKind::Kernel) {
        detail.name = internText(name, draft);
        detail.shape = {extentOf(event[Field::Grid]), extentOf(event[Field::Block]),
                        plausibleCount(event.number(Field::Registers)),
                        plausibleSize(event.number(Field::SharedMemory))};
        return detail;
    }
    detail.bytes = plausibleSize(event.number(Field::Size));
    if (kind == SpanKind::Copy && !event.has(Field::Direction)) {
        const std::string words = lowercase(json::unescaped(name)); // "Memcpy HtoD (Pinned -> Device)"
        detail.direction = directionIn(words);
        detail.source = memoryKindAt(after(words, "("));
        detail.destination = memoryKindAt(after(words, "-> "));
    }
    // The profiler's own names give way to those that every source uses.
    if (detail.direction == CopyDirection::Unknown && !name.starts_with("Memset ("))
        detail.name = internText(name, draft);
    return detail;
}

SpanDetail xlaWork(const Event& event, TraceDraft& draft)
{
    constexpr std::size_t longestCopyName = 16;
    const Raw name = event[Field::Name];
    const std::string word = lowercase(name.substr(0, longestCopyName));
    SpanDetail detail{.name = internText(name, draft)};
    if (event.has(Field::CopyDetails) || isXlaCopy(word)) {
        const Raw details = event[Field::CopyDetails];
        detail.kind = SpanKind::Copy;
        detail.bytes = plausibleSize(xlaNumber(details, "size:"));
        detail.direction = directionIn(word);
        detail.source = memoryKindAt(xlaValue(details, "kind_src:"));
        detail.destination = memoryKindAt(xlaValue(details, "kind_dst:"));
    } else if (event.has(Field::MemsetDetails) || word == "memset") {
        detail.kind = SpanKind::Memset;
        detail.bytes = plausibleSize(xlaNumber(event[Field::MemsetDetails], "num_bytes:"));
    } else if (const Raw details = event[Field::KernelDetails]; !details.empty()) {
        detail.shape = {extentOf(xlaValue(details, "grid:")), extentOf(xlaValue(details, "block:")),
                        plausibleCount(xlaNumber(details, "regs:")),
                        Bytes{plausibleCount(xlaNumber(details, "static_shared:"))} +
                            Bytes{plausibleCount(xlaNumber(details, "dynamic_shared:"))}};
    }
    return detail;
}

void addOwnDetails(const Event& event, SpanDetail& detail, TraceDraft& draft)
{
    if (event.has(Field::Process))
        detail.channel = channelOf(event);
    if (!event.hasAnyFrom(Field::Direction))
        return;
    readEnum(event[Field::Direction], detail.direction);
    readEnum(event[Field::Source], detail.source);
    readEnum(event[Field::Destination], detail.destination);
    detail.threadLocalSerial = plausibleCount(event.number(Field::ThreadLocal));
    detail.site = internText(event[Field::Site], draft);
    if (event.has(Field::Stack))
        detail.arguments = draft.name(SourceStack::fromText(json::unescaped(event[Field::Stack])).text());
}

Certainty certaintyOf(const Event& event)
{
    Certainty certainty = Certainty::Exact;
    if (event.has(Field::Certainty))
        readEnum(event[Field::Certainty], certainty);
    return certainty;
}

} // namespace streamscope::chrome

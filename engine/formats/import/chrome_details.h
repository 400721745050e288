#pragma once

#include "formats/import/chrome_event.h"
#include "formats/import/trace_draft.h"

// What the names and arguments of a Chrome-trace event say of a span.
namespace streamscope::chrome {

/// What an event's `cat` makes it.
enum class Category : std::uint8_t {
    Kernel, ///< The first three are in the order of SpanKind.
    Copy,
    Memset,
    Callback,
    RuntimeCall,
    DriverCall,
    Range,
    Overhead,
    Sync,   ///< Says which stream and event a call concerned.
    Memory, ///< Our own export's, like the next.
    Pool,
    Restated, ///< Repeats time that other events have.
    Unknown,  ///< XLA has no categories: the event's row decides.
};

Category categoryOf(json::Raw category);

/// A kernel, copy or memset in PyTorch's words, or in those of our own export.
SpanDetail pytorchWork(SpanKind kind, const Event& event, TraceDraft& draft);
/// An event without a known category, taken as XLA's GPU work. It keeps its name, for it may prove a range.
SpanDetail xlaWork(const Event& event, TraceDraft& draft);
/// What our own export adds to any span, but for a call's stream.
void addOwnDetails(const Event& event, SpanDetail& detail, TraceDraft& draft);
Certainty certaintyOf(const Event& event);

StringId internText(json::Raw text, TraceDraft& draft);

/// Leaves `value` as it is where `text` is not one of the enumeration's names.
template <NamedEnum Enum>
void readEnum(json::Raw text, Enum& value)
{
    if (const auto name = std::ranges::find(enumNames<Enum>, text); name != enumNames<Enum>.end())
        value = static_cast<Enum>(name - enumNames<Enum>.begin());
}

} // namespace streamscope::chrome

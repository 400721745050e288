#pragma once

#include "formats/import/chrome_event.h"
#include "formats/import/trace_draft.h"

#include <unordered_map>

namespace streamscope::chrome {

/// Turns the arguments of events into SpanDetail::arguments. Events repeat them, so each set is tidied once.
class ArgumentReader {
public:
    /// For all of a file's different sets. A program whose shapes never repeat must not fill the memory.
    static constexpr Bytes budget = mebibyte * 32;

    explicit ArgumentReader(TraceDraft& draft) : m_draft(draft) {}

    StringId read(const Event& event) { return event.keptArguments() == 0 ? StringId::Empty : find(event); }
    /// Warns of what went past the budget.
    void finish();

private:
    StringId find(const Event& event);

    TraceDraft& m_draft;
    std::string m_written; ///< The latest event's, as they stand in the file.
    std::unordered_map<std::string, StringId> m_known;
    Bytes m_spent;
    std::size_t m_spansWithout = 0;
};

} // namespace streamscope::chrome

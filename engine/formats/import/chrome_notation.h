#pragma once

#include "formats/import/chrome_event.h"

#include <map>

namespace streamscope::chrome {

/// How a file writes its times. Under one locale 1,234 is a fraction and under another a whole number, so
/// the times that can be read in only one way settle the rest.
class Notation {
public:
    /// The event with its numbers as JSON writes them, or null if it has them so. It lasts until the next
    /// call.
    const Event* rewritten(const Event& event);
    /// Throws InputError if a time could be read in two ways and the file does not bear out the one chosen.
    void confirm() const;

private:
    void learnFrom(json::Raw time);
    std::optional<std::string> plainTime(json::Raw time);
    void replace(Field field, std::optional<std::string> text);

    bool m_isLocal = false;
    bool m_hasDecimalCommas = false;
    bool m_groupsByPoints = false;
    bool m_groupsByCommas = false;
    bool m_hasUngroupedTimes = false;
    std::string m_firstGuess;
    Event m_event;
    std::map<Field, std::string> m_texts;
};

} // namespace streamscope::chrome

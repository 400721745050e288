#include "formats/import/chrome_scanner.h"

#include "base/quantities.h"

#include <fmt/format.h>

#include <cstring>

namespace streamscope::chrome {
namespace {

using json::Cursor;
using json::Raw;

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

/// The part of the file that has been read and not yet used, with the zeros that a Cursor needs behind it.
class Window {
public:
    explicit Window(TraceInput& input) : m_input(input), m_buffer(json::padding) { readMore(); }

    std::string_view text() const { return {m_buffer.data() + m_start, m_end - m_start}; }
    void dropUpTo(const char* position) { m_start = position - m_buffer.data(); }
    void drop(std::size_t count) { m_start += count; }

    /// False at the end of the file. Doubles a long text, so that parsing it anew takes linear time in all.
    bool readMore()
    {
        // Small enough to stay in the processor's cache between being read and being parsed.
        constexpr std::size_t piece = (kibibyte * 256).size();
        const std::size_t kept = text().size();
        const Bytes limit = m_input.control().limits.valueLength;
        if (m_ended)
            return false;
        if (kept > limit.size())
            throw InputError(fmt::format(
                "it has an event or other value longer than {}, the limit for a trace", formatBytes(limit)));
        std::memmove(m_buffer.data(), text().data(), kept);
        const std::size_t wanted = std::min(std::max(piece, kept), limit.size() + 1 - kept);
        m_buffer.resize(std::max(m_buffer.size(), kept + wanted + json::padding));
        const std::size_t count = m_input.read({m_buffer.data() + kept, wanted});
        m_start = 0;
        m_end = kept + count;
        m_ended = count < wanted;
        std::memset(m_buffer.data() + m_end, 0, json::padding);
        return count > 0;
    }

private:
    TraceInput& m_input;
    std::vector<char> m_buffer;
    std::size_t m_start = 0;
    std::size_t m_end = 0;
    bool m_ended = false;
};

class Scanner {
public:
    Scanner(TraceInput& input, Handler& handler)
        : m_window(input), m_limits(input.control().limits), m_handler(handler)
    {
    }

    ScanReport run()
    {
        for (Part part = begin(); part != Part::End;) {
            if (part == Part::Header)
                part = readHeader();
            else if (part == Part::Events)
                part = readEvents();
            else
                part = recover(part == Part::BadEvent);
        }
        return m_report;
    }

private:
    enum class Part : std::uint8_t { Header, Events, BadEvent, BadText, End };

    /// The next character after spaces and commas, or none at the end of the file.
    std::optional<char> next()
    {
        do {
            const char* at = m_window.text().data();
            while (json::isSpace(*at) || *at == ',')
                ++at;
            m_window.dropUpTo(at);
            if (!m_window.text().empty())
                return *at;
        } while (m_window.readMore());
        return std::nullopt;
    }

    /// Parses from the window's start, again with more text if it ran out. Drops nothing.
    template <typename Parse>
    Cursor attempt(Parse parse)
    {
        for (bool mayHaveMore = true;; mayHaveMore = m_window.readMore()) {
            Cursor cursor{m_window.text(), m_limits};
            parse(cursor);
            if (!cursor.failed() || !cursor.ranOut() || !mayHaveMore)
                return cursor;
        }
    }

    /// One event a line, as `jq -c '.traceEvents[]'` prints them, with their members in any order.
    bool beginsWithEvent() const
    {
        Cursor cursor{m_window.text(), m_limits};
        cursor.expect('{');
        do {
            const Raw key = cursor.key();
            if (key == "ph" || key == "traceEvents")
                return key == "ph";
            cursor.value();
        } while (cursor.accept(','));
        return false;
    }

    Part begin()
    {
        if (m_window.text().starts_with(byteOrderMark))
            m_window.drop(byteOrderMark.size());
        if (next() == '[') {
            m_window.drop(1);
            m_isBareArray = true;
            return Part::Events;
        }
        m_isBareList = beginsWithEvent();
        if (!m_isBareList && !m_window.text().empty())
            m_window.drop(1);
        return m_isBareList ? Part::Events : Part::Header;
    }

    Part cut()
    {
        m_report.isCut = true;
        return Part::End;
    }

    Part close()
    {
        m_window.drop(1);
        m_isClosed = true;
        const std::optional<char> following = next();
        if (following != '{' || m_isBareArray || beginsWithEvent())
            return following ? Part::BadText : Part::End;
        m_window.drop(1); // Another file was joined to this one.
        m_isClosed = false;
        return Part::Header;
    }

    Part readHeader()
    {
        while (const std::optional<char> first = next()) {
            if (first == '}')
                return close();
            Raw key;
            Raw value;
            bool opensEvents = false;
            const Cursor cursor = attempt([&](Cursor& member) {
                key = member.key();
                opensEvents = key == "traceEvents" && member.accept('[');
                if (opensEvents)
                    return;
                value = member.value();
                if (member.peek() != ',' && member.peek() != '}')
                    member.fail();
            });
            if (cursor.failed()) {
                m_window.drop(1);
                return Part::BadText;
            }
            m_window.dropUpTo(cursor.position());
            if (opensEvents) {
                ++m_report.eventLists;
                return Part::Events;
            }
            m_handler.header(key, value);
        }
        return cut();
    }

    Cursor parseEvent()
    {
        return attempt([this](Cursor& cursor) { m_parser.parse(cursor, m_event); });
    }

    void deliverEvent(const Cursor& cursor)
    {
        m_window.dropUpTo(cursor.position());
        if (!m_event.has(Field::Phase)) {
            // XLA ends its list with {}. Anything that has a time was meant to be more than that.
            m_report.malformedEvents += m_event.has(Field::Start) ? 1 : 0;
            return;
        }
        ++m_report.events;
        m_handler.event(m_event);
    }

    Part readEvents()
    {
        while (const std::optional<char> first = next()) {
            if (first == ']') {
                if (m_isBareArray)
                    return close();
                m_window.drop(1);
                return Part::Header;
            }
            if (first == '[') // No event, but the limits apply to it too.
                attempt([](Cursor& cursor) { cursor.value(); });
            if (first != '{')
                return Part::BadText;
            const Cursor cursor = parseEvent();
            if (cursor.failed()) {
                m_window.drop(1);
                return Part::BadEvent;
            }
            deliverEvent(cursor);
        }
        return m_isBareList ? Part::End : cut();
    }

    static bool opensHeaderMember(std::string_view text)
    {
        constexpr auto keys =
            nameList(R"("traceEvents")", R"("baseTimeNanoseconds")", R"("deviceProperties")",
                     R"("distributedInfo")", R"("displayTimeUnit")", R"("traceName")");
        return std::ranges::any_of(keys, [text](std::string_view key) { return text.starts_with(key); });
    }

    /// Where other text hid the list's beginning, what stands before its first event tells its form.
    void noteListForm(std::string_view before)
    {
        if (m_report.eventLists > 0 || m_isBareArray || m_isBareList)
            return;
        m_isBareArray = before.ends_with('[');
        m_isBareList = !m_isBareArray;
    }

    /// Whether a file is whole although its last bytes, which end in `lastTwo`, had to be skipped.
    bool endsProperly(std::string_view lastTwo, bool inEvent) const
    {
        if (m_isClosed || (m_isBareList && !inEvent))
            return true;
        if (m_isBareArray)
            return lastTwo.ends_with(']');
        return lastTwo == "]}" || (!inEvent && lastTwo.ends_with('}'));
    }

    /// Steps to the next whole event or known header member, and counts the events on the way by their "ph".
    Part recover(bool inEvent)
    {
        constexpr std::size_t lookAhead = 32;
        std::uint64_t phases = 0;
        std::string lastTwo;
        Part part = Part::End;
        while (part == Part::End) {
            if (m_window.text().size() < lookAhead && !m_window.readMore() && m_window.text().empty())
                break;
            const std::string_view text = m_window.text();
            if (text.front() == '{') {
                if (const Cursor cursor = parseEvent(); !cursor.failed() && m_event.has(Field::Phase)) {
                    noteListForm(lastTwo);
                    deliverEvent(cursor);
                    part = Part::Events;
                    break;
                }
            } else if (text.front() == '"' && opensHeaderMember(text)) {
                m_isBareArray = false;
                m_isBareList = false;
                part = Part::Header;
                break;
            } else if (text.starts_with(R"("ph")")) {
                ++phases;
            }
            if (const char skipped = m_window.text().front(); !json::isSpace(skipped))
                lastTwo = {lastTwo.empty() ? ' ' : lastTwo.back(), skipped};
            m_window.drop(1);
        }
        std::uint64_t lost = std::max<std::uint64_t>(phases, inEvent ? 1 : 0);
        if (part == Part::End && !endsProperly(lastTwo, inEvent)) {
            m_report.isCut = true;
            m_report.isCutInEvent = lost > 0;
            lost -= lost > 0 ? 1 : 0;
        } else if (lost == 0) {
            m_report.hasStrayText = true;
        }
        m_report.malformedEvents += lost;
        m_isClosed = false;
        return part;
    }

    Window m_window;
    const ImportLimits& m_limits;
    Handler& m_handler;
    EventParser m_parser;
    Event m_event;
    ScanReport m_report;
    bool m_isBareArray = false;
    bool m_isBareList = false;
    bool m_isClosed = false;
};

} // namespace

bool looksLikeJson(std::string_view head)
{
    if (head.starts_with(byteOrderMark))
        head.remove_prefix(byteOrderMark.size());
    head = trimmed(head);
    // A protocol buffer can begin with a newline and a brace, but a control character follows.
    const std::string_view inside = trimmed(head.substr(std::min<std::size_t>(head.size(), 1)));
    return (head.starts_with('{') || head.starts_with('[')) &&
           (inside.empty() || !json::isSpace(inside.front()));
}

ScanReport scan(TraceInput& input, Handler& handler)
{
    return Scanner{input, handler}.run();
}

} // namespace streamscope::chrome

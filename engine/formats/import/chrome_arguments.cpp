#include "formats/import/chrome_arguments.h"

#include "base/quantities.h"

#include <fmt/format.h>

namespace streamscope::chrome {
namespace {

/// On one line and with a space after each comma, however the file is laid out.
std::string tidyList(std::string_view list)
{
    // Among spaced commas, a bare one is a locale's and part of a number.
    const bool hasBareCommas = contains(list, ", ");
    std::string tidy;
    bool isQuoted = false;
    for (std::size_t at = 0; at < list.size(); ++at) {
        isQuoted = isQuoted != (list[at] == '"');
        if (isQuoted || !json::isSpace(list[at]))
            tidy += list[at];
        if (!isQuoted && list[at] == ',' &&
            !(hasBareCommas && at + 1 < list.size() && json::isDigit(list[at + 1])))
            tidy += ' ';
    }
    return tidy;
}

void forEachArgument(const Event& event, auto visit)
{
    // XLA names the operation that a kernel came from. In other files `name` may be anything.
    constexpr std::size_t name = argumentIndex("name");
    constexpr std::uint32_t ofXla = 1U << argumentIndex("hlo_op");
    const bool hasName = (event.keptArguments() & ofXla) != 0 && event.has(Field::Label);
    for (std::uint32_t rest = event.keptArguments() | (hasName ? 1U << name : 0U); rest != 0;
         rest &= rest - 1) {
        const auto index = static_cast<std::size_t>(std::countr_zero(rest));
        visit(index, index == name ? event[Field::Label] : event.keptArgument(index));
    }
}

} // namespace

StringId ArgumentReader::find(const Event& event)
{
    // Room for the indentation of a file that a script wrote again.
    constexpr std::size_t longestWritten = 32 * longestArgument;
    // Of the table's entry, the string and the detail that go with a set.
    constexpr std::size_t overhead = 200;
    m_written.clear();
    forEachArgument(event, [this](std::size_t index, json::Raw value) {
        m_written.append(1, static_cast<char>(index)).append(value.substr(0, longestWritten));
    });
    if (const auto known = m_known.find(m_written); known != m_known.end())
        return known->second;
    if (m_spent >= budget) {
        ++m_spansWithout;
        return StringId::Empty;
    }
    std::string arguments;
    forEachArgument(event, [&arguments](std::size_t index, json::Raw value) {
        const std::string text = json::unescaped(value.substr(0, longestWritten));
        appendArgument(arguments, {argumentNames.at(index), text.starts_with('[') ? tidyList(text) : text});
    });
    m_spent += bytesOf(m_written.size() + overhead);
    return m_known[m_written] = m_draft.name(arguments);
}

void ArgumentReader::finish()
{
    m_known = {};
    if (m_spansWithout > 0)
        m_draft.warn(fmt::format("{} no shapes or other arguments: the file has more than {} of different "
                                 "ones. No time or count is affected.",
                                 counted(m_spansWithout, "span shows", "spans show"), formatBytes(budget)));
}

} // namespace streamscope::chrome

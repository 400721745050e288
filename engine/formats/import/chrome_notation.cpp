#include "formats/import/chrome_notation.h"

#include "formats/import/local_numbers.h"

#include <fmt/format.h>

namespace streamscope::chrome {
namespace {

using json::DecimalMark;
using json::plainNumber;
using json::Raw;

constexpr std::array times{Field::Start, Field::Length};
constexpr std::array wholeNumbers{
    Field::Pid,       Field::Tid,          Field::Device,       Field::Stream,      Field::Correlation,
    Field::Registers, Field::SharedMemory, Field::Size,         Field::Graph,       Field::WaitedStream,
    Field::Event,     Field::Allocated,    Field::WaitedRecord, Field::WaitedEvent, Field::Channel};

} // namespace

void Notation::learnFrom(Raw time)
{
    constexpr std::size_t longestGroup = 3;
    const bool fitsPoint = plainNumber(time, DecimalMark::Point).has_value();
    const bool fitsComma = plainNumber(time, DecimalMark::Comma).has_value();
    m_groupsByCommas |= fitsPoint && !fitsComma && contains(time, ",");
    m_hasDecimalCommas |= fitsComma && !fitsPoint;
    m_groupsByPoints |= fitsComma && !fitsPoint && contains(time, ".");
    m_hasUngroupedTimes |= time.size() > longestGroup && time.find_first_not_of("0123456789") == Raw::npos;
}

std::optional<std::string> Notation::plainTime(Raw time)
{
    std::optional<std::string> byPoint = plainNumber(time, DecimalMark::Point);
    std::optional<std::string> byComma = plainNumber(time, DecimalMark::Comma);
    if (!byPoint || !byComma || byPoint == byComma)
        return byPoint ? byPoint : byComma;
    if (!contains(time, ","))
        return m_groupsByPoints ? byComma : byPoint;
    if (m_groupsByCommas)
        return byPoint;
    if (m_firstGuess.empty())
        m_firstGuess = time;
    return byComma;
}

void Notation::replace(Field field, std::optional<std::string> text)
{
    if (text && m_event.has(field))
        m_event.replace(field, m_texts[field] = std::move(*text));
}

const Event* Notation::rewritten(const Event& event)
{
    const auto isPlain = [&event](Field time) { return !event.has(time) || json::thousandths(event[time]); };
    if (!m_isLocal && std::ranges::all_of(times, isPlain)) [[likely]]
        return nullptr;
    m_event = event;
    for (const Field time : times)
        learnFrom(event[time]);
    for (const Field time : times)
        replace(time, plainTime(event[time]));
    m_isLocal = m_hasDecimalCommas || m_groupsByCommas || !m_firstGuess.empty();
    // On its own, 4.000 would be read as 4 and 4,000 as 4000.
    for (const Field field :
         m_hasDecimalCommas ? std::span<const Field>{wholeNumbers} : std::span<const Field>{})
        replace(field, plainNumber(event[field], DecimalMark::Comma));
    if (m_groupsByPoints) {
        for (const Field extent : {Field::Grid, Field::Block}) {
            std::string text{event[extent]};
            std::erase(text, '.');
            replace(extent, text);
        }
    }
    return &m_event;
}

void Notation::confirm() const
{
    if (!m_firstGuess.empty() && (m_groupsByCommas || !(m_hasDecimalCommas || m_hasUngroupedTimes)))
        throw InputError(fmt::format(
            "its times are written for a locale, and the comma in {} may mark decimals or thousands; write "
            "the trace again under LC_NUMERIC=C",
            m_firstGuess));
}

} // namespace streamscope::chrome

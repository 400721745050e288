#include "document/session.h"

#include <QRegularExpression>

#include "document/workload_draft.h"

namespace streamscope {

std::string_view RunEntry::source() const
{
    return sourceOf(run->info().origin);
}

QString RunEntry::title() const
{
    return '#' + QString::number(indexOf(number)) + ' ' + name;
}

QString withoutRunNumbers(QString caption)
{
    return caption.replace(QRegularExpression{R"(^(\w+: )?#\d+ )"}, R"(\1)");
}

void addPass(std::vector<TracePtr>& passes, TracePtr pass)
{
    constexpr std::size_t mostSpansKept = 500'000;
    const std::size_t room =
        std::clamp<std::size_t>(mostSpansKept / (pass->spanCount() + 1), 1, mostPassesKept);
    passes.push_back(std::move(pass));
    if (passes.size() > room)
        passes.erase(passes.begin(), passes.end() - static_cast<std::ptrdiff_t>(room));
}

const RunEntry* Session::find(RunNumber number) const
{
    const auto found = std::ranges::find(m_entries, number, &RunEntry::number);
    return found == m_entries.end() ? nullptr : &*found;
}

const RunEntry* Session::baseline() const
{
    const RunEntry* shown = current();
    if (shown == nullptr)
        return nullptr;
    const RunEntry* before = find(shown->predecessor);
    if (shown->prediction && before != nullptr)
        return before;
    if (m_pinned != RunNumber::None && m_pinned != shown->number)
        return pinned();
    const bool isAlike = before != nullptr && before->source() == shown->source() &&
                         before->run->provenance() == shown->run->provenance() &&
                         before->run->trace().outcome().ending == Ending::Complete;
    return isAlike ? before : nullptr;
}

RunNumber Session::add(RunEntry entry)
{
    const RunNumber number = addAside(std::move(entry));
    setCurrent(number);
    return number;
}

RunNumber Session::addAside(RunEntry entry)
{
    const RunNumber number{++m_lastNumber};
    entry.number = number;
    m_entries.push_back(std::move(entry));
    emit listChanged();
    return number;
}

void Session::change(RunNumber number, const std::function<void(RunEntry&)>& edit)
{
    const auto found = std::ranges::find(m_entries, number, &RunEntry::number);
    if (found == m_entries.end())
        return;
    edit(*found);
    emit entryChanged(number);
    if ((number == m_current && !m_frozen) || (number == m_pinned && number != m_current))
        emit shownChanged();
}

void Session::remove(RunNumber number)
{
    const auto found = std::ranges::find(m_entries, number, &RunEntry::number);
    if (found == m_entries.end())
        return;
    const auto next = m_entries.erase(found);
    if (number == m_pinned)
        m_pinned = RunNumber::None;
    const bool wasCurrent = number == m_current;
    if (wasCurrent) {
        m_frozen.reset();
        m_current = RunNumber::None;
        if (!m_entries.empty())
            m_current = next == m_entries.end() ? m_entries.back().number : next->number;
    }
    emit listChanged();
    if (wasCurrent)
        emit currentChanged();
    emit shownChanged();
}

void Session::setCurrent(RunNumber number)
{
    if (number == m_current)
        return;
    m_frozen.reset();
    m_current = number;
    if (const auto shown = std::ranges::find(m_entries, number, &RunEntry::number); shown != m_entries.end())
        shown->lastShown = ++m_showings;
    emit currentChanged();
    emit shownChanged();
}

void Session::setPinned(RunNumber number)
{
    m_pinned = number;
    emit listChanged();
    emit shownChanged();
}

void Session::setFrozen(bool frozen)
{
    if (frozen == isFrozen() || current() == nullptr)
        return;
    if (frozen) {
        m_frozen = *find(m_current);
        // A whole pass can be studied, which one caught halfway cannot.
        m_frozen->running = nullptr;
    } else {
        m_frozen.reset();
    }
    emit shownChanged();
}

} // namespace streamscope

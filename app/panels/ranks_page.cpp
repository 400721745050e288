#include "panels/ranks_page.h"

#include "document/qt_text.h"
#include "formats/rank_report.h"
#include "panels/boxes.h"
#include "panels/look.h"
#include "panels/rank_map.h"
#include "panels/table_view.h"

#include <QLabel>

namespace streamscope {

using Cell = TableView::Cell;

RanksPage::RanksPage()
    : m_table(new TableView{
          "Ranks",
          {{"Rank", 0, false},
           {"Compute", 80},
           {"Waiting", 74, true, "In collectives, for other ranks to arrive, with no compute beside it"},
           {"Moving", 74, true, "In collectives, once all had arrived, with no compute beside it"},
           {"Last", 60, true, "At how many collectives it arrived last"}}}),
      m_map(new RankMap),
      m_verdict(paragraph({}, "quiet"))
{
    m_verdict->setContentsMargins(10, 4, 10, 2);
    fillFlush(this, inRow({{m_table, 1}, {fillFlush(new QWidget, inColumn({m_verdict, {m_map, 1}})), 1}}));
    connect(m_map, &RankMap::cellChosen, this, [this](std::uint32_t member, std::size_t step) {
        m_table->selectRow(member);
        choose(member, step);
    });
    connect(m_table, &TableView::rowSelected, this, [this](std::size_t row) {
        const std::vector<std::uint32_t>& late = m_pace->ranks()->lateInSteps;
        const std::size_t typical = m_pace->steps() ? m_pace->steps()->typical : 0;
        const auto first = std::ranges::find(late, row);
        choose(static_cast<std::uint32_t>(row),
               late[typical] == row || first == late.end() ? typical : first - late.begin());
    });
}

void RanksPage::showScope(ScopePtr scope)
{
    m_scope = std::move(scope);
    const PacePtr pace =
        m_scope ? m_scope->part->pace(m_scope->steps ? Taken::SteadySteps : Taken::Whole) : nullptr;
    m_pace = pace && pace->ranks() != nullptr ? pace : nullptr;
    m_map->setPace(m_pace);
    const std::vector<std::string> remarks =
        m_pace ? rankRemarks(m_scope->part->trace(), m_pace->overview) : std::vector<std::string>{};
    QStringList sentences;
    for (const std::string& remark : remarks)
        sentences << printable(remark);
    setParagraph(m_verdict, sentences.join(' '));
    m_table->setRows(
        m_pace ? m_pace->ranks()->members.size() : 0, [pace](std::size_t row) -> std::vector<Cell> {
            const RankTimes& ranks = *pace->ranks();
            const RankTime& own = ranks.members[row];
            const std::size_t rank = indexOf(ranks.job->members[row].rank);
            const bool isLate = own.isLate;
            const Duration recorded = own.recordedIn(ranks.wall);
            return {{QString::number(rank) + (isLate ? " (late)" : ""), static_cast<double>(rank), isLate},
                    Cell::share(own.compute, recorded),
                    Cell::share(own.waiting, recorded),
                    Cell::share(own.moving, recorded),
                    Cell::of(own.lastArrivals)};
        });
}

/// Of the rank's collectives that end in the step, the one whose ranks arrive furthest apart.
void RanksPage::choose(std::uint32_t member, std::size_t step)
{
    const Job& job = *m_pace->ranks()->job;
    const Interval time = m_pace->steps() ? m_pace->steps()->steady[step].time : m_pace->overview.wall;
    std::pair<Duration, SpanId> widest{Duration::min(), SpanId::None};
    for (const Transfer& transfer : job.members[member].transfers) {
        if (transfer.collective == noIndex || transfer.time.end <= time.start || transfer.time.end > time.end)
            continue;
        for (const TransferRef part : job.partsOf(job.collectives[transfer.collective]))
            widest = std::max(widest, {job[part].waiting(), transfer.span});
    }
    if (widest.second != SpanId::None)
        emit spanChosen(m_scope->inWhole(widest.second));
}

} // namespace streamscope

#include "window/chart_presenter.h"

#include "document/qt_text.h"
#include "panels/look.h"

#include <QScopedValueRollback>

namespace streamscope {
namespace {

QString numberOf(const RunEntry& entry)
{
    return '#' + QString::number(indexOf(entry.number));
}

QString statusOf(const RunEntry& entry, bool isFrozen)
{
    if (isFrozen)
        return "frozen";
    if (!entry.isLive)
        return {};
    const std::uint32_t pass = entry.run->info().pass;
    return pass == 0 ? "running" : "pass " + grouped(pass + 1);
}

QString trialCaption(const RunEntry& entry)
{
    if (entry.run->trace().outcome().ending != Ending::Complete)
        return "before the run";
    const QString change = changeText(entry.run->statistics().wall, entry.prediction->statistics().wall);
    return "before the run, which came out " + (change == "same" ? "the same" : "at " + change);
}

} // namespace

ChartPresenter::ChartPresenter(const Session& session, Study& study, Highlighter& highlighter,
                               TimelineView& view, FiguresBar& figures)
    : m_session(session), m_study(study), m_highlighter(highlighter), m_view(view), m_figures(figures)
{
    connect(&session, &Session::shownChanged, this, &ChartPresenter::present);
    connect(&study, &Study::previewChanged, this, &ChartPresenter::present);
    connect(&study, &Study::scopeChanged, this, [this] { showFigures(m_session.current()); });
    connect(&highlighter, &Highlighter::changed, this, &ChartPresenter::present);
    connect(&view, &TimelineView::measuredChanged, this, &ChartPresenter::present);
}

void ChartPresenter::setScrolling(bool scrolls)
{
    m_scrolls = scrolls;
    present();
}

void ChartPresenter::setLive(bool live)
{
    if (std::exchange(m_isLive, live) != live)
        present();
}

bool ChartPresenter::scrolls(const RunEntry& entry) const
{
    return m_scrolls && entry.history && (entry.isLive || m_isLive);
}

void ChartPresenter::present()
{
    // The study and the view answer what they are told with signals that lead back here.
    if (m_isPresenting)
        return;
    const QScopedValueRollback presenting{m_isPresenting, true};
    const RunEntry* entry = m_session.current();
    const bool isOtherRun = m_session.currentNumber() != m_studied;
    if (isOtherRun)
        m_view.setMeasured({});
    study(entry);
    showFigures(entry);
    if (entry == nullptr) {
        m_view.setSections({}, AxisMode::Fit);
        return;
    }

    std::vector<Section> sections{mainSection(*entry)};
    m_highlighter.apply(sections.front());
    AxisMode mode = entry->isLive || m_isLive ? AxisMode::Steady : AxisMode::Fit;
    if (scrolls(*entry) || (entry->run->isRunning() && !entry->run->isLabRun()))
        mode = AxisMode::Scroll;
    else
        addLowerSections(sections, *entry);
    m_view.setSections(std::move(sections), mode);
    // A zoom is worth keeping from one variant to the next, and no further.
    const bool isOtherSource =
        std::exchange(m_source, entry->source()) != entry->source() || m_source.empty();
    if (isOtherRun && isOtherSource)
        m_view.fitAll();
}

void ChartPresenter::study(const RunEntry* entry)
{
    const RunNumber number = entry ? entry->number : RunNumber::None;
    Study::Sequel sequel = Study::Sequel::OtherRun;
    if (std::exchange(m_studied, number) == number && entry != nullptr)
        sequel = entry->isLive && !m_session.isFrozen() ? Study::Sequel::LivePass : Study::Sequel::LastPass;
    const std::optional<Viewport> measured = m_view.measured();
    if (entry == nullptr || !measured) {
        m_study.setSubject(entry ? entry->run : nullptr, {}, sequel);
        return;
    }
    const RunPtr& run = scrolls(*entry) ? entry->history : entry->run;
    m_study.setSubject(run, measured->on(run->origin()), sequel);
}

Section ChartPresenter::mainSection(const RunEntry& entry) const
{
    if (scrolls(entry))
        return {.run = entry.history, .caption = entry.title()};
    // Passes come faster than they are explained, so the chart then keeps to the last that was.
    if (const Insight* insight = m_study.insight(); insight && entry.isLive && m_highlighter.needsInsight())
        return {.run = insight->scope->whole, .caption = entry.title()};
    if (entry.running)
        return {.run = entry.running, .caption = entry.title(), .afterglow = entry.run};
    return {.run = entry.run, .caption = entry.title()};
}

void ChartPresenter::addLowerSections(std::vector<Section>& sections, const RunEntry& entry) const
{
    if (m_study.preview())
        sections.push_back(
            {.run = m_study.preview(), .caption = "with " + causeNames(m_study.previewed()) + " fixed"});
    else if (entry.prediction)
        sections.push_back({.run = entry.prediction, .caption = trialCaption(entry)});
    if (const RunEntry* pinned = m_session.pinned(); pinned && pinned->number != entry.number)
        sections.push_back({.run = pinned->run, .caption = pinned->title() + ", pinned"});
}

void ChartPresenter::showFigures(const RunEntry* entry)
{
    if (entry == nullptr) {
        m_figures.setContent({});
        return;
    }
    FiguresBar::Content content{
        .run = entry->run, .title = entry->title(), .status = statusOf(*entry, m_session.isFrozen())};
    if (const ScopePtr& scope = m_study.scope(); scope && scope->range) {
        content.run = scope->part;
        content.status = "measured range";
    } else if (const RunEntry* baseline = m_session.baseline()) {
        content.baseline = baseline->run;
        content.baselineName = numberOf(*baseline);
    }
    m_figures.setContent(std::move(content));
}

Poster ChartPresenter::poster() const
{
    const RunEntry& entry = *m_session.current();
    Poster poster{.chart = m_view.chart(),
                  .viewport = m_view.viewport(),
                  .annotations = m_view.scene().annotations,
                  .title = entry.run->info().title.empty() ? entry.name : printable(entry.run->info().title),
                  .theme = &appTheme()};
    poster.annotations.hovered = {};
    if (Section& main = poster.chart.sections.front(); main.afterglow) {
        main = {.run = main.afterglow, .caption = main.caption};
        poster.annotations = {};
    }
    return poster;
}

} // namespace streamscope

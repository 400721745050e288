#include "window/run_page.h"

#include "document/qt_text.h"
#include "experiments/try_page.h"
#include "lab/remedy.h"
#include "panels/boxes.h"
#include "panels/look.h"
#include "panels/table_view.h"
#include "timeline/finding_view.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QSplitter>
#include <QStackedWidget>

namespace streamscope {
namespace {

/// A finding's row of buttons cannot wrap.
constexpr int leastSideWidth = 290;
constexpr int leastSideWidthPresenting = 345;

std::optional<Remedy> remedyOf(const RunEntry* entry, CauseSet causes)
{
    return entry && entry->workload ? remedyFor(*entry->workload, causes) : std::nullopt;
}

} // namespace

RunPage::RunPage(Session& session, const WorkloadDraft& draft, SearchBar& search)
    : m_session(session),
      m_search(search),
      m_timeline(new TimelineView),
      m_figures(new FiguresBar),
      m_tables(new TablesPanel{session, m_study}),
      m_findings(new FindingsPanel{m_study, [this](CauseSet causes) { return describeRemedy(causes); }}),
      m_details(new DetailsPanel),
      m_lesson(new LessonPanel{draft}),
      m_corner(new QStackedWidget),
      m_hint(paragraph("Click a span to see why it started when it did. Shift-drag over a stretch of time "
                       "for its own figures and findings.",
                       "quiet")),
      m_presenter(session, m_study, m_highlighter, *m_timeline, *m_figures)
{
    layOut();
    connectHighlights();
    // In Live the selected span is another with every frame, far faster than its facts can be read.
    m_selectionPause.setSingleShot(true);
    m_selectionPause.setInterval(std::chrono::milliseconds{150});
    connect(&m_selectionPause, &QTimer::timeout, this, &RunPage::showSelection);
    connect(m_timeline, &TimelineView::selectionChanged, this, [this] {
        const RunEntry* entry = m_session.current();
        if (entry == nullptr || !entry->isLive || m_session.isFrozen())
            showSelection();
        else if (!m_selectionPause.isActive())
            m_selectionPause.start();
    });
    connect(&m_study, &Study::insightChanged, this, &RunPage::showSelection, Qt::QueuedConnection);
    connect(&m_study, &Study::lookedInto, this, &RunPage::showSelection);
    connect(&m_presenter, &ChartPresenter::pacesFound, m_tables->runs().viewport(),
            qOverload<>(&QWidget::update));
    connect(&session, &Session::currentChanged, this, [this] {
        m_findings->setConcealed(m_isPresenting);
        if (const RunEntry* entry = m_session.current(); entry && !m_hasChosenColours) {
            // A trial has the colours of the run under it.
            const RunEntry* fixed = entry->prediction ? m_session.find(entry->predecessor) : nullptr;
            m_timeline->setColourBy(usualColoursOf(*(fixed ? fixed : entry)->run));
        }
        showPlaceholder();
    });
    connect(m_findings, &FindingsPanel::concealedChanged, this, &RunPage::showSelection,
            Qt::QueuedConnection);
    connect(m_details, &DetailsPanel::spanChosen, this, [this](SpanId span) {
        if (const SpanPlace place = m_timeline->selection())
            m_timeline->reveal({place.section, span});
    });
    connect(&draft, &WorkloadDraft::changed, this, &RunPage::showSelection);
    connect(m_tables, &TablesPanel::spanChosen, this, &RunPage::revealInScope);
    connect(m_findings, &FindingsPanel::tryRequested, this, &RunPage::tryFixes);
    showSelection();
}

RunPage::~RunPage()
{
    // The panels refer to the study, which as a member would go before them.
    m_timeline->disconnect(this);
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void RunPage::layOut()
{
    QWidget* chart = fillFlush(new QWidget, inColumn({m_figures, {m_timeline, 1}}));
    m_corner->addWidget(m_details);
    m_corner->addWidget(m_lesson);
    m_hint->setContentsMargins(12, 8, 12, 10);

    QSplitter* middle = makeSplitter("chartAndTables", Qt::Vertical, {{chart, 520, 1}, {m_tables, 160}});
    QSplitter* panels =
        makeSplitter("findingsAndSelection", Qt::Vertical, {{m_findings, 390, 1}, {m_corner, 290, 1}});
    m_side = fillFlush(new QWidget, inColumn({{panels, 1}, m_hint}));
    m_findings->setMinimumWidth(leastSideWidth);
    fillFlush(this,
              inRow({makeSplitter("chartAndFindings", Qt::Horizontal, {{middle, 800, 1}, {m_side, 320}})}));
    setFocusProxy(m_timeline);
}

void RunPage::connectHighlights()
{
    connect(&m_highlighter, &Highlighter::changed, this, &RunPage::showHighlight);
    connect(m_findings, &FindingsPanel::showRequested, this, &RunPage::showFinding);
    connect(m_tables, &TablesPanel::nameChosen, this,
            [this](const QString& name) { m_highlighter.setHighlight(Highlighter::Name{name}); });
    connect(&m_search, &SearchBar::stepRequested, this, &RunPage::goToMatch);
    connect(&m_search, &SearchBar::dismissed, m_timeline, qOverload<>(&QWidget::setFocus));
    connect(&m_search, &SearchBar::textChanged, this, [this] {
        m_searches.cancel();
        m_search.setResult({});
        if (!m_search.text().isEmpty())
            m_highlighter.setHighlight(Highlighter::Matches{m_search.text()});
        else if (std::holds_alternative<Highlighter::Matches>(m_highlighter.highlight()))
            m_highlighter.setHighlight({});
    });
    // A finding belongs to one scope, and a name to one run. A search and the critical path go on to the
    // next.
    connect(&m_study, &Study::scopeChanged, this, [this] {
        if (!m_study.scope() && std::holds_alternative<FindingKey>(m_highlighter.highlight()))
            m_highlighter.setHighlight({});
    });
    connect(&m_session, &Session::currentChanged, this, [this] {
        m_search.setResult({});
        if (std::holds_alternative<Highlighter::Name>(m_highlighter.highlight()))
            m_highlighter.setHighlight({});
    });
}

void RunPage::showHighlight()
{
    const Highlighter::Highlight& highlight = m_highlighter.highlight();
    const auto* finding = std::get_if<FindingKey>(&highlight);
    m_findings->setShown(finding ? std::optional{*finding} : std::nullopt);
    if (!std::holds_alternative<Highlighter::Name>(highlight))
        m_tables->clearChoice();
    if (!std::holds_alternative<Highlighter::Matches>(highlight))
        m_search.clear();
}

void RunPage::showFinding(std::optional<FindingKey> finding)
{
    m_highlighter.setHighlight(finding ? Highlighter::Highlight{*finding} : std::monostate{});
    const Insight* insight = m_study.insight();
    if (!finding || insight == nullptr || m_timeline->chart().sections.front().run != insight->scope->whole)
        return;
    const std::vector<SpanId> evidence = insight->evidenceOf(*finding);
    if (evidence.empty())
        return;
    // From wherever the user has zoomed to: a few waits of many, or else the longest in its step or its run.
    const Run& run = *insight->scope->whole;
    const Finding& shown = *insight->find(*finding);
    const std::optional<Viewport> closeUp = closeUpOf(*insight, shown);
    const SpanId wait = closeUp ? evidence.back() : evidence.front();
    const Interval time = closeUp ? shown.evidenceTimes.back() : shown.evidenceTimes.front();
    if (const Steps* steps = m_timeline->chart().steps(); closeUp)
        m_timeline->setViewport(*closeUp);
    else if (steps != nullptr && insight->scope->steps && !finding->isOfStartUp)
        m_timeline->showStep(stepHeldBy(time, *steps));
    else if (!insight->scope->range)
        m_timeline->fitAll();
    if (time.length() <= run.trace().time(wait).length())
        m_timeline->reveal({0, wait});
    else
        m_timeline->revealPause({0, wait}, Viewport::of(time, run.origin()));
}

void RunPage::revealInScope(SpanId span)
{
    const auto& sections = m_timeline->chart().sections;
    if (!m_study.scope() || sections.empty())
        return;
    const Run& listed = *m_study.scope()->whole;
    const Run& drawn = *sections.front().run;
    // In Live the table is of an earlier pass, whose spans nearly always have their likes under the same ids.
    if (indexOf(span) < drawn.trace().spanCount() && drawn.label(span) == listed.label(span))
        m_timeline->reveal({0, span});
}

void RunPage::setTheme(const Theme& theme)
{
    m_timeline->setTheme(theme);
    // The facts of the selection are rich text, with their colours in it.
    showSelection();
}

void RunPage::setAwaitsProgram(bool awaits)
{
    m_awaitsProgram = awaits;
    showPlaceholder();
    QMetaObject::invokeMethod(this, &RunPage::showSelection, Qt::QueuedConnection);
}

void RunPage::showPlaceholder()
{
    QString advice = "Press Run (F5) to run the workload on the left, or drop a trace file here.";
    if (m_awaitsProgram)
        advice = "The program has been started. Its first CUDA call will appear here.";
    else if (m_session.current() != nullptr && m_session.current()->run->isOfWallAlone())
        advice = "Only this run's wall time was measured. For its timeline, choose Run > Run on > Timed by "
                 "CUPTI and run it again.";
    else if (m_session.current() != nullptr)
        advice = "This run has no calls and no GPU work to draw. Any warnings are listed below.";
    m_timeline->setPlaceholder(advice);
}

void RunPage::setColourBy(ColourBy colourBy)
{
    m_hasChosenColours = true;
    m_timeline->setColourBy(colourBy);
    m_highlighter.setColoursCauses(colourBy == ColourBy::Cause);
}

void RunPage::setPresenting(bool presenting)
{
    const double magnification = presenting ? presentationMagnification : 1;
    m_isPresenting = presenting;
    m_findings->setConcealed(presenting);
    m_findings->setMinimumWidth(presenting ? leastSideWidthPresenting : leastSideWidth);
    m_tables->setVisible(!presenting);
    m_side->setVisible(!presenting);
    m_timeline->setMagnification(magnification);
    m_figures->setMagnification(magnification);
}

void RunPage::goToMatch(bool backwards)
{
    if (m_search.text().isEmpty() || m_timeline->chart().sections.empty())
        return;
    const RunPtr run = m_timeline->chart().sections.front().run;
    const SpanPlace selected = m_timeline->selection();
    const SpanId from = selected.section == 0 ? selected.span : SpanId::None;
    const Time time =
        from == SpanId::None ? m_timeline->viewport().on(run->origin()).start : run->trace().start(from);
    m_searches.cancel();
    m_searches.add(
        [run, text = m_search.text(), time, from, backwards](const std::stop_token&) {
            return nextMatch(run->trace(), Emphasis::ofMatches(*run, text).details, time, from, backwards);
        },
        [this, run](Match match) {
            m_search.setResult(match.count == 0 ? "No match"
                                                : grouped(static_cast<std::int64_t>(match.rank)) + " of " +
                                                      grouped(static_cast<std::int64_t>(match.count)));
            const auto& sections = m_timeline->chart().sections;
            if (match.count > 0 && !sections.empty() && sections.front().run == run)
                m_timeline->reveal({0, match.span});
        },
        [this](const QString& failure) { emit failed(failure); });
}

void RunPage::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Escape)
        m_highlighter.setHighlight({});
    else
        QWidget::keyPressEvent(event);
}

void RunPage::showSelection()
{
    const SpanPlace place = m_timeline->selection();
    const RunEntry* entry = m_session.current();
    const bool isOfLab = entry != nullptr ? entry->workload.has_value() : !m_awaitsProgram;
    const bool hasLesson = isOfLab && m_lesson->hasText() && !m_findings->isConcealed();
    m_corner->setCurrentWidget(place ? static_cast<QWidget*>(m_details) : m_lesson);
    m_corner->setVisible(place || hasLesson);
    m_hint->setVisible(m_corner->isHidden() && entry != nullptr);
    if (!place)
        return;
    const Run& run = *m_timeline->chart().sections[place.section].run;
    const std::optional<Lateness> lateness =
        m_findings->isConcealed() ? std::nullopt : m_study.whyLate(run, place.span);
    m_details->showSpan(run, place.span, lateness, lateness ? QString{} : whyNoAnswer(place));
    m_timeline->setHeldBy(lateness ? lateness->heldBy : SpanId::None);
}

QString RunPage::whyNoAnswer(SpanPlace place)
{
    const RunEntry* entry = m_session.current();
    if (place.section != 0 || entry == nullptr)
        return {};
    if (entry->isLive && !m_session.isFrozen())
        return "Press Space to freeze the view and see why it started when it did.";
    if (m_findings->isConcealed())
        return {};
    if (m_study.state() == Study::State::Working ||
        m_study.lookInto(*m_timeline->chart().sections.front().run, place.span))
        return "Working out what it waited for…";
    const bool isLarge = entry->run->trace().spanCount() > Study::mostSpansUnasked;
    return isLarge ? "Shift-drag over the time around it to see what it waited for." : "";
}

QString RunPage::describeRemedy(CauseSet causes) const
{
    const RunEntry* entry = m_session.current();
    if (const std::optional<Remedy> remedy = remedyOf(entry, causes))
        return toQt(remedy->description);
    return entry != nullptr ? describeTry(*entry, causes) : QString{};
}

void RunPage::tryFixes(CauseSet causes)
{
    const Insight* insight = m_study.insight();
    const std::optional<Remedy> remedy = remedyOf(m_session.current(), causes);
    if (!remedy && !describeRemedy(causes).isEmpty())
        emit swapsChosen(causes);
    if (!remedy || insight == nullptr)
        return;
    m_trials.cancel();
    const auto predict = [shown = *insight, causes](const std::stop_token& stop) {
        if (!shown.scope->range)
            return predictedRun(shown, causes, stop);
        // The trial is of the whole pass, whatever range is measured.
        const auto whole = std::make_shared<const Scope>(scopeOf(shown.scope->whole, {}, Taken::Whole, stop));
        return predictedRun(insightInto(whole, stop), causes, stop);
    };
    m_trials.add(
        predict,
        [this, workload = remedy->workload](const RunPtr& prediction) {
            emit fixChosen(workload, prediction);
        },
        [this](const QString& failure) { emit failed(failure); });
}

} // namespace streamscope

#include "window/chart_presenter.h"

#include "document/qt_text.h"
#include "document/setting_rows.h"
#include "panels/look.h"
#include "steps/settings.h"
#include "timeline/finding_view.h"

#include <QScopedValueRollback>

namespace streamscope {
namespace {

/// Quicker passes are shown only whole. Each would flicker over the last for a frame or two.
constexpr Duration quickPass = std::chrono::milliseconds{50};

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

QString trialCaption(const RunEntry& entry, const RunEntry& before)
{
    if (entry.run->trace().outcome().ending != Ending::Complete)
        return entry.title();
    const Duration slow = before.run->statistics().wall;
    const auto gainOf = [slow](const Run& run) { return 1 - ratio(run.statistics().wall, slow); };
    const double gain = gainOf(*entry.run);
    return QString{"%1: %2 %3, where %4 was predicted"}.arg(entry.title(), gain < 0 ? "loses" : "gains",
                                                            percent(std::abs(gain)),
                                                            percent(gainOf(*entry.prediction)));
}

} // namespace

ChartPresenter::ChartPresenter(const Session& session, Study& study, Highlighter& highlighter,
                               TimelineView& view, FiguresBar& figures)
    : m_session(session), m_study(study), m_highlighter(highlighter), m_view(view), m_figures(figures)
{
    connect(&session, &Session::shownChanged, this, &ChartPresenter::present);
    connect(
        &session, &Session::listChanged, this, [this] { showFigures(m_session.current()); },
        Qt::QueuedConnection);
    connect(&study, &Study::insightChanged, this, &ChartPresenter::openOnThePoint, Qt::QueuedConnection);
    connect(&study, &Study::previewChanged, this, [this] {
        const std::size_t before = m_view.chart().sections.size();
        present();
        if (m_study.preview() && m_view.chart().sections.size() > before)
            m_view.revealSection(1);
        showWhatIsPreviewed();
    });
    connect(&study, &Study::pacedChanged, this, &ChartPresenter::pacesFound);
    connect(&m_paces, &PaceFinder::found, this, &ChartPresenter::pacesFound);
    connect(this, &ChartPresenter::pacesFound, this, &ChartPresenter::present);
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
    if (isOtherRun) {
        m_view.setMeasured({});
        m_awaitsSteps = true;
        m_awaitsPoint = entry != nullptr && entry->source() != m_source;
    }
    study(entry);
    m_paces.follow();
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
    if (mode != AxisMode::Scroll)
        openOnAStep(*entry);
}

void ChartPresenter::openOnThePoint()
{
    const RunEntry* entry = m_session.current();
    const Insight* insight = m_study.insight();
    if (entry == nullptr || insight == nullptr || insight->scope->whole != entry->run ||
        !std::exchange(m_awaitsPoint, false))
        return;
    const std::vector<Finding>& findings = insight->explanation().findings;
    if (!entry->run->isLabRun() || entry->wasRunHere || findings.empty() || m_view.isMoved() ||
        m_view.chart().sections.size() > 1)
        return;
    if (const std::optional<Viewport> closeUp = closeUpOf(*insight, findings.front()))
        m_view.setViewport(*closeUp);
}

void ChartPresenter::showWhatIsPreviewed()
{
    const Insight* insight = m_study.insight();
    const Steps* steps = m_view.chart().steps();
    if (insight == nullptr || !m_study.preview() || steps == nullptr || m_view.stepInView() != steps->typical)
        return;
    // A fix for the slow steps changes nothing in a typical one.
    const std::vector<Finding>& findings = insight->explanation().findings;
    const auto fixed = std::ranges::find_if(findings, [this](const Finding& finding) {
        return !finding.fixes.empty() && m_study.previewed().covers(finding.fixes);
    });
    const std::optional<std::size_t> step =
        fixed == findings.end() ? std::nullopt : stepShowing(*insight, *fixed);
    if (step && *step < steps->steady.size() && steps->isSlow(steps->steady[*step]))
        m_view.showStep(*step);
}

void ChartPresenter::openOnAStep(const RunEntry& entry)
{
    const auto& sections = m_view.chart().sections;
    // A pinned run's step may be the longer one, so the view waits for that too.
    if (entry.isLive || !entry.run->pace() || !std::ranges::all_of(sections, [](const Section& section) {
            return section.steady != nullptr || section.run->isRunning();
        }))
        return;
    if (std::exchange(m_awaitsSteps, false) && m_study.taken() == Taken::SteadySteps && !m_view.isMoved() &&
        !m_view.measured())
        m_view.showTypicalStep();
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

Section ChartPresenter::sectionOf(const RunPtr& run, const RunEntry& entry) const
{
    const RunPtr& paced = run->pace() || !m_study.paced() ? run : m_study.paced();
    Section section = Section::of(paced, entry.title(), m_study.taken());
    section.run = run;
    if (const RunEntry* baseline = m_session.baseline(); baseline && m_study.taken() == Taken::SteadySteps) {
        if (PacePtr matched = m_paces.paceBeside(baseline->run, run))
            section.pace = std::move(matched);
    }
    return section;
}

Section ChartPresenter::mainSection(const RunEntry& entry) const
{
    if (scrolls(entry))
        return {.run = entry.history, .caption = entry.title()};
    // Passes come faster than they are explained, so the chart then keeps to the last that was.
    if (const Insight* insight = m_study.insight(); insight && entry.isLive && m_highlighter.needsInsight())
        return sectionOf(insight->scope->whole, entry);
    if (entry.running && std::max(entry.running->length(), entry.run->length()) >= quickPass)
        return {.run = entry.running, .caption = entry.title(), .afterglow = entry.run};
    return sectionOf(entry.run, entry);
}

void ChartPresenter::addLowerSections(std::vector<Section>& sections, const RunEntry& entry) const
{
    if (const Insight* insight = m_study.insight(); insight && m_study.preview())
        sections.push_back(
            Section::of(m_study.preview(), "with " + insight->describe(m_study.previewed()) + " fixed"));
    const RunEntry* kept = m_session.pinned();
    if (const RunEntry* slow = entry.prediction ? m_session.find(entry.predecessor) : nullptr) {
        sections.front().caption = trialCaption(entry, *slow);
        if (slow != kept && sections.size() == 1)
            sections.push_back(Section::of(slow->run, slow->title() + ", before the fix", m_study.taken()));
    }
    if (kept != nullptr && kept->number != entry.number)
        sections.push_back(Section::of(kept->run, kept->title(), m_study.taken()));
}

void ChartPresenter::showFigures(const RunEntry* entry)
{
    if (entry == nullptr) {
        m_figures.setContent({});
        return;
    }
    FiguresBar::Content content{.run = entry->run,
                                .title = entry->title(),
                                .status = statusOf(*entry, m_session.isFrozen()),
                                .pace = sectionOf(entry->run, *entry).pace};
    if (const ScopePtr& scope = m_study.scope(); scope && scope->range) {
        content.run = scope->part;
        content.pace = scope->part->pace();
        content.status = "measured range";
    } else if (content.pace && content.pace->steps() && hasSettings(*entry)) {
        keepToOneSetting(content, *entry);
    } else if (const RunEntry* baseline = m_session.baseline()) {
        content.change = m_paces.changeFrom(baseline->run, entry->run, m_study.taken());
        content.baselineName = numberOf(*baseline);
    }
    m_figures.setContent(std::move(content));
}

void ChartPresenter::keepToOneSetting(FiguresBar::Content& content, const RunEntry& entry) const
{
    const SwapSet swaps = settingOf(entry.run->trace(), *content.pace->steps());
    content.status += (content.status.isEmpty() ? "" : ", ") + toQt(swaps.label());
    if (const RunEntry* own = rowOfSetting(m_session, entry.number, swaps))
        content.run = own->run;
    const RunEntry* written = rowOfSetting(m_session, entry.number, {});
    if (!swaps.empty() && written != nullptr && written->run->steps()) {
        content.change = {.before = written->run->pace()->time(), .now = content.pace->time()};
        content.baselineName = numberOf(*written);
    }
}

Poster ChartPresenter::poster(bool showsFindings) const
{
    const RunEntry& entry = *m_session.current();
    Poster poster{.chart = m_view.chart(),
                  .viewport = m_view.viewport(),
                  .annotations = m_view.scene().annotations,
                  .title = entry.run->info().title.empty() ? entry.name : printable(entry.run->info().title),
                  .theme = &appTheme()};
    poster.annotations.hovered = {};
    for (Section& section : poster.chart.sections)
        section.caption = withoutRunNumbers(section.caption);
    if (const Insight* insight = m_study.insight();
        insight && insight->scope->whole == entry.run && showsFindings)
        poster.callout = Callout::of(*insight);
    if (const ScopePtr& scope = m_study.scope(); scope && scope->range && scope->whole == entry.run)
        poster.measuredPart = scope->part;
    if (Section& main = poster.chart.sections.front(); main.afterglow) {
        main = {.run = main.afterglow, .caption = main.caption};
        poster.annotations = {};
    }
    return poster;
}

} // namespace streamscope

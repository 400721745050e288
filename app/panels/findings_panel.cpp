#include "panels/findings_panel.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "formats/overview_report.h"
#include "panels/boxes.h"
#include "panels/finding_card.h"

namespace streamscope {

FindingsPanel::FindingsPanel(Study& study, DescribeRemedy describeRemedy)
    : m_study(study), m_describeRemedy(std::move(describeRemedy))
{
    setAccessibleName("Findings");
    m_reveal->setObjectName("reveal");
    m_showStartUp->setObjectName("startUp");
    m_showStartUp->setToolTip("What held up the time before the steps, which a run pays once");
    m_showStartUp->setCheckable(true);
    m_showNotes->setObjectName("notes");
    m_showNotes->setToolTip("The idle time that is unexplained, and how to record what the file lacks");
    m_showNotes->setCheckable(true);
    addAll(scrollingColumn(this), {heading("Findings"),
                                   m_steps,
                                   m_status,
                                   {m_explain, 0, Qt::AlignLeft},
                                   {m_reveal, 0, Qt::AlignLeft},
                                   m_cards.column,
                                   m_warnings,
                                   m_lacks,
                                   inRow({m_showStartUp, m_showNotes, emptyRoom}),
                                   m_notes,
                                   m_startUp,
                                   m_startUpCards.column,
                                   emptyRoom});
    connect(m_explain, &QPushButton::clicked, &study, &Study::explainAnyway);
    connect(m_reveal, &QPushButton::clicked, this, [this] { setConcealed(false); });
    connect(m_showNotes, &QPushButton::clicked, this, &FindingsPanel::refresh);
    connect(m_showStartUp, &QPushButton::clicked, this, [this](bool on) {
        if (m_shown && m_shown->isOfStartUp)
            emit showRequested(std::nullopt);
        m_study.setExplainsStartUp(on);
    });
    connect(&study, &Study::scopeChanged, this, &FindingsPanel::refresh);
    connect(&study, &Study::insightChanged, this, &FindingsPanel::refresh);
    connect(&study, &Study::previewChanged, this, &FindingsPanel::refresh);
    refresh();
}

void FindingsPanel::setShown(std::optional<FindingKey> finding)
{
    m_shown = finding;
    refresh();
}

void FindingsPanel::setConcealed(bool concealed)
{
    m_isConcealed = concealed;
    refresh();
    emit concealedChanged();
}

QString FindingsPanel::statusText() const
{
    switch (m_study.state()) {
    case Study::State::NoRun: return "Run a workload or open a trace, and what held it up is listed here.";
    case Study::State::Waiting: return "Findings come when the pass ends.";
    case Study::State::Working: return "Working out what each operation waited for…";
    case Study::State::Failed: return "This trace could not be explained. " + m_study.failure();
    case Study::State::TooLarge:
        return "This trace is large, and explaining all of it takes a while. Shift-drag over one step to "
               "explain just that.";
    case Study::State::Ready: break;
    }
    return m_isConcealed ? "What held this run up?" : printable(m_study.insight()->explanation().headline());
}

void FindingsPanel::showSteps(const Scope* scope)
{
    QStringList lines;
    if (scope != nullptr && scope->range) {
        lines << "For the work launched in the measured range.";
    } else if (scope != nullptr && scope->steps) {
        Pace pace = *scope->whole->pace();
        if (const Insight* insight = m_study.insight(); insight != nullptr && insight->scope.get() == scope)
            pace.overview.unrecorded = insight->explanation().overview.unrecorded;
        lines << stepLine(*scope->whole, pace);
        for (const std::string& remark : stepRemarks(pace.overview))
            lines << printable(remark);
    } else if (scope != nullptr && scope->whole->steps()) {
        lines << "For the whole trace, with all that comes before and after its steps.";
    }
    setParagraph(m_steps, lines.join('\n'));
}

FindingCard& FindingsPanel::cardAt(Cards& cards, std::size_t index)
{
    if (index < cards.all.size())
        return *cards.all[index];
    FindingCard* card = cards.all.emplace_back(new FindingCard);
    cards.column->addWidget(card);
    connect(card, &FindingCard::showToggled, this,
            [this, card](bool on) { emit showRequested(on ? card->key() : std::nullopt); });
    connect(card, &FindingCard::previewToggled, this, [this, card](bool on) {
        const Fixes previewed = m_study.previewed();
        m_study.setPreviewed(on ? previewed | card->fixes() : previewed.without(card->fixes()));
    });
    connect(card, &FindingCard::tryClicked, this,
            [this, card] { emit tryRequested(card->fixes().causes()); });
    return *card;
}

void FindingsPanel::showButtons(FindingCard& card, const QString& name) const
{
    card.showButtons({.name = name,
                      .isShown = card.key() == m_shown,
                      .isPreviewed = m_study.previewed().covers(card.fixes()),
                      .remedy = card.fixes().empty() ? QString{} : m_describeRemedy(card.fixes().causes())});
}

void FindingsPanel::showCards(Cards& cards, const Explanation* explanation, bool isOfStartUp)
{
    std::size_t used = 0;
    std::map<Cause, int> uses;
    for (const Finding& finding :
         explanation ? std::span{explanation->findings} : std::span<const Finding>{}) {
        FindingCard& card = cardAt(cards, used++);
        card.showFinding(used, finding, *explanation, m_study.insight()->scope->whole->info(), isOfStartUp);
        // One finding's details would push the others out of sight.
        card.suggestOpen(!isOfStartUp && explanation->findings.size() == 1 && !explanation->overview.steps);
        const int use = ++uses[finding.cause];
        showButtons(card, (isOfStartUp ? "start-up:" : "") + toQt(nameOf(finding.cause)) +
                              (use > 1 ? ':' + QString::number(use) : QString{}));
    }
    if (explanation != nullptr && explanation->predictedWallWithAll && !isOfStartUp) {
        FindingCard& card = cardAt(cards, used++);
        card.showAllTogether(*explanation);
        showButtons(card, "all");
    }
    for (FindingCard* card : std::span{cards.all}.subspan(used))
        card->hide();
}

void FindingsPanel::showStartUp(const Insight* insight)
{
    const bool hasAny = insight != nullptr && insight->scope->steps &&
                        hasStartUp(insight->scope->whole->trace(), *insight->scope->steps);
    const bool isWanted = hasAny && m_study.explainsStartUp();
    const Explanation* startUp = isWanted ? insight->startUp.get() : nullptr;
    m_showStartUp->setVisible(hasAny);
    m_showStartUp->setChecked(isWanted);
    QString lead = isWanted ? "Working out what start-up waited for…" : "";
    if (startUp != nullptr && startUp->findings.empty())
        lead = "Start-up has no findings.";
    else if (startUp != nullptr)
        lead = "In the " + toQt(startUp->wall) + " of start-up, which a run pays once:";
    setParagraph(m_startUp, lead);
    showCards(m_startUpCards, startUp, true);
}

void FindingsPanel::showNotes(const Insight* insight)
{
    const bool hasWork = insight != nullptr && insight->explanation().hasWork;
    std::vector<std::string> notes;
    // Without work, the notes are all that there is to say.
    if (insight != nullptr && (!hasWork || m_showNotes->isChecked()))
        notes = insight->explanation().notes;
    if (hasWork && m_showNotes->isChecked())
        notes.insert(notes.begin(), insight->explanation().idleText());
    m_showNotes->setVisible(hasWork);
    setParagraph(m_notes, paragraphsOf(notes));
    setParagraph(m_lacks, hasWork ? insight->lacks : QString{});
    setParagraph(m_warnings, insight ? paragraphsOf(insight->explanation().warnings) : QString{});
}

void FindingsPanel::refresh()
{
    const bool isReady = m_study.state() == Study::State::Ready;
    const Insight* insight = isReady && !m_isConcealed ? m_study.insight() : nullptr;
    showSteps(m_isConcealed ? nullptr : m_study.scope().get());
    setParagraph(m_status, statusText());
    setTone(m_status, insight ? "" : "quiet");
    m_explain->setVisible(m_study.state() == Study::State::TooLarge);
    m_reveal->setVisible(isReady && m_isConcealed);
    showCards(m_cards, insight ? &insight->explanation() : nullptr, false);
    showStartUp(insight);
    showNotes(insight);
}

} // namespace streamscope

#include "panels/findings_panel.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "panels/boxes.h"

#include <QTextEdit>
#include <QToolButton>

namespace streamscope {
namespace {

QString joined(std::span<const std::string> sentences)
{
    QStringList lines;
    for (const std::string& line : sentences)
        lines << printable(line);
    return lines.join("\n\n");
}

QString predictionText(Duration predicted, Duration wall)
{
    return toQt(predicted) + " predicted (" + changeText(predicted, wall) + ')';
}

CauseSet without(CauseSet all, CauseSet some)
{
    for (const Cause cause : some.list())
        all = all.without(cause);
    return all;
}

} // namespace

/// Cards are filled again and never remade, so that a click lands while Live updates them.
class FindingsPanel::Card final : public QFrame {
public:
    explicit Card(FindingsPanel& panel);

    void showFinding(const Finding& finding, Duration wall);
    void showAllTogether(const Explanation& explanation);
    void setOpen(bool open) { m_more->setChecked(open); }

private:
    void showButtons(const QString& name);
    void togglePreview(bool on);

    FindingsPanel& m_panel;
    std::optional<Cause> m_cause;
    CauseSet m_fixes; ///< Empty where no replay applies.
    QLabel* m_title = paragraph();
    QLabel* m_lost = plainLabel({}, "worse");
    QLabel* m_kind = paragraph({}, "quiet");
    QLabel* m_prediction = paragraph({}, "better");
    QWidget* m_details = new QWidget;
    QLabel* m_summary = paragraph();
    QTextEdit* m_fix = codeBlock("fix", "The fix");
    QLabel* m_ordering = paragraph({}, "caution");
    QLabel* m_assumptions = paragraph({}, "quiet");
    QPushButton* m_show = new QPushButton{"Show"};
    QPushButton* m_preview = new QPushButton{"Preview"};
    QPushButton* m_try = new QPushButton{"Try it"};
    QToolButton* m_more = new QToolButton;
};

FindingsPanel::Card::Card(FindingsPanel& panel) : m_panel(panel)
{
    setTone(this, "card");
    setWeight(m_title, QFont::DemiBold);
    setWeight(m_lost, QFont::DemiBold);
    m_lost->setToolTip("The wall time that it costs");
    m_show->setToolTip("Pick out its waits on the chart");
    m_preview->setToolTip("Draw the predicted timeline under this one. Several fixes are replayed together.");
    m_more->setAccessibleName("Details");
    m_more->setIcon(themedIcon("down"));
    m_more->setAutoRaise(true);
    m_more->setStyleSheet("QToolButton:checked { background: transparent; border-color: transparent; }");
    for (QAbstractButton* button : std::initializer_list<QAbstractButton*>{m_show, m_preview, m_more})
        button->setCheckable(true);

    addAll(new QVBoxLayout{m_details}, {m_summary, m_fix, m_ordering, m_assumptions})
        ->setContentsMargins(0, 3, 0, 0);
    QBoxLayout* column =
        addAll(new QVBoxLayout{this}, {inRow({{m_title, 1}, {m_lost, 0, Qt::AlignTop}}), m_kind, m_prediction,
                                       inRow({m_show, m_preview, m_try, emptyRoom, m_more}), m_details});
    column->setContentsMargins(10, 9, 10, 9);
    column->setSpacing(5);
    m_details->hide();

    connect(m_more, &QToolButton::toggled, this, [this](bool open) {
        m_details->setVisible(open);
        m_more->setIcon(themedIcon(open ? "up" : "down"));
    });
    connect(m_show, &QPushButton::clicked, this,
            [this](bool on) { emit m_panel.showRequested(on ? m_cause : std::nullopt); });
    connect(m_preview, &QPushButton::clicked, this, &Card::togglePreview);
    connect(m_try, &QPushButton::clicked, this, [this] { emit m_panel.tryRequested(m_fixes); });
}

void FindingsPanel::Card::togglePreview(bool on)
{
    const CauseSet previewed = m_panel.m_study.previewed();
    m_panel.m_study.setPreviewed(on ? previewed | m_fixes : without(previewed, m_fixes));
}

void FindingsPanel::Card::showFinding(const Finding& finding, Duration wall)
{
    m_cause = finding.cause;
    m_fixes = finding.predictedWall ? CauseSet{finding.cause} | finding.needs : CauseSet{};
    setParagraph(m_title, printable(finding.title));
    m_lost->setText(toQt(finding.lost));
    setParagraph(m_kind,
                 QStringList{toQt(nameOf(finding.cause)), toQt(nameOf(finding.confidence))}.join(" · "));
    QStringList predictions;
    if (finding.predictedWall)
        predictions << "With the fix: " + predictionText(*finding.predictedWall, wall);
    if (finding.predictedWallWithNeeds) {
        predictions << "With " + causeNames(finding.needs) +
                           " fixed too: " + predictionText(*finding.predictedWallWithNeeds, wall);
    }
    setParagraph(m_prediction, predictions.join('\n'));
    setParagraph(m_summary, printable(finding.summary) + "\n\n" + printable(finding.advice));
    // Setting the same text again, as Live would, drops the user's selection.
    if (const QString fix = toQt(finding.fix); fix != m_fix->toPlainText())
        m_fix->setPlainText(fix);
    m_fix->setVisible(!finding.fix.empty());
    setParagraph(m_ordering, printable(finding.ordering));
    setParagraph(m_assumptions, joined(finding.assumptions));
    showButtons(toQt(nameOf(finding.cause)));
}

void FindingsPanel::Card::showAllTogether(const Explanation& explanation)
{
    m_cause.reset();
    m_fixes = {};
    for (const Finding& finding : explanation.findings) {
        if (finding.predictedWall)
            m_fixes = m_fixes | CauseSet{finding.cause} | finding.needs;
    }
    setParagraph(m_title, "All the fixes together");
    m_lost->clear();
    setParagraph(m_kind, "Gains don't add, so this is a replay of its own.");
    setParagraph(m_prediction, predictionText(*explanation.predictedWallWithAll, explanation.wall));
    showButtons("all");
}

void FindingsPanel::Card::showButtons(const QString& name)
{
    m_show->setObjectName("show:" + name);
    m_preview->setObjectName("preview:" + name);
    m_try->setObjectName("try:" + name);
    m_show->setVisible(m_cause.has_value());
    m_more->setVisible(m_cause.has_value());
    m_details->setVisible(m_cause && m_more->isChecked());
    m_show->setChecked(m_cause == m_panel.m_shown);
    m_preview->setVisible(!m_fixes.empty());
    m_preview->setChecked((m_panel.m_study.previewed() & m_fixes) == m_fixes);
    const QString remedy = m_fixes.empty() ? QString{} : m_panel.m_describeRemedy(m_fixes);
    m_try->setVisible(!remedy.isEmpty());
    m_try->setToolTip(literalHtml("Run it again: " + remedy));
    show();
}

FindingsPanel::FindingsPanel(Study& study, DescribeRemedy describeRemedy)
    : m_study(study), m_describeRemedy(std::move(describeRemedy))
{
    setAccessibleName("Findings");
    m_reveal->setObjectName("reveal");
    addAll(scrollingColumn(this), {heading("Findings"),
                                   m_status,
                                   {m_explain, 0, Qt::AlignLeft},
                                   {m_reveal, 0, Qt::AlignLeft},
                                   m_cardColumn,
                                   m_warnings,
                                   m_notes,
                                   emptyRoom});
    connect(m_explain, &QPushButton::clicked, &study, &Study::explainAnyway);
    connect(m_reveal, &QPushButton::clicked, this, [this] { setConcealed(false); });
    connect(&study, &Study::insightChanged, this, &FindingsPanel::refresh);
    connect(&study, &Study::previewChanged, this, &FindingsPanel::refresh);
    refresh();
}

void FindingsPanel::setShown(std::optional<Cause> cause)
{
    m_shown = cause;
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
    if (m_isConcealed)
        return "What held this run up?";
    const Insight& insight = *m_study.insight();
    const QString scope = insight.scope->range ? "For the work launched in the measured range. " : "";
    return (scope + toQt(insight.ofPart->explanation().headline())).trimmed();
}

FindingsPanel::Card* FindingsPanel::cardAt(std::size_t index)
{
    if (index == m_cards.size()) {
        m_cards.push_back(new Card{*this});
        m_cardColumn->addWidget(m_cards.back());
        m_cards.back()->setOpen(index == 0);
    }
    return m_cards[index];
}

void FindingsPanel::refresh()
{
    const bool isReady = m_study.state() == Study::State::Ready;
    setParagraph(m_status, statusText());
    m_explain->setVisible(m_study.state() == Study::State::TooLarge);
    m_reveal->setVisible(isReady && m_isConcealed);
    std::size_t used = 0;
    QString notes;
    QString warnings;
    if (isReady && !m_isConcealed) {
        const Explanation& explanation = m_study.insight()->ofPart->explanation();
        for (const Finding& finding : explanation.findings)
            cardAt(used++)->showFinding(finding, explanation.wall);
        if (explanation.predictedWallWithAll)
            cardAt(used++)->showAllTogether(explanation);
        std::vector<std::string> lines = explanation.notes;
        if (explanation.hasWork)
            lines.push_back(explanation.idleText());
        notes = joined(lines);
        warnings = joined(explanation.warnings);
    }
    for (Card* card : std::span{m_cards}.subspan(used))
        card->hide();
    setParagraph(m_notes, notes);
    setParagraph(m_warnings, warnings);
}

} // namespace streamscope

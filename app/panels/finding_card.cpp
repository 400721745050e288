#include "panels/finding_card.h"

#include "document/qt_text.h"
#include "panels/boxes.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QTextEdit>

namespace streamscope {

QString paragraphsOf(std::span<const std::string> sentences, const QString& lead)
{
    QStringList lines;
    for (const std::string& line : sentences)
        lines << lead + printable(line);
    return lines.join("\n\n");
}

FindingCard::FindingCard()
{
    setTone(this, "card");
    setWeight(m_title, QFont::DemiBold);
    m_show->setToolTip("Pick out its waits on the chart");
    m_preview->setToolTip("Draw the predicted timeline under this one. Several fixes are replayed together.");
    m_more->setAccessibleName("Details");
    m_more->setToolTip("The code, what it must keep, and the evidence");
    m_more->setIcon(themedIcon("down"));
    m_more->setAutoRaise(true);
    m_more->setStyleSheet("QToolButton:checked { background: transparent; border-color: transparent; }");
    for (QAbstractButton* button : std::initializer_list<QAbstractButton*>{m_show, m_preview, m_more})
        button->setCheckable(true);

    addAll(new QVBoxLayout{m_details},
           {m_fix, inRow({emptyRoom, m_copy}), m_ordering, m_summary, m_assumptions})
        ->setContentsMargins(0, 3, 0, 0);
    QBoxLayout* column =
        addAll(new QVBoxLayout{this}, {m_title, m_place, m_source, m_gain, m_advice,
                                       inRow({m_show, m_preview, m_try, emptyRoom, m_more}), m_details});
    column->setContentsMargins(10, 9, 10, 9);
    column->setSpacing(5);
    m_details->hide();

    connect(m_more, &QToolButton::toggled, this, [this](bool open) {
        m_details->setVisible(open);
        m_more->setIcon(themedIcon(open ? "up" : "down"));
    });
    connect(m_more, &QToolButton::clicked, this, [this] { m_userChose = true; });
    m_copy->setObjectName("copyFix");
    connect(m_copy, &QPushButton::clicked, this,
            [this] { QGuiApplication::clipboard()->setText(m_fix->toPlainText()); });
    connect(m_show, &QPushButton::clicked, this, &FindingCard::showToggled);
    connect(m_preview, &QPushButton::clicked, this, &FindingCard::previewToggled);
    connect(m_try, &QPushButton::clicked, this, &FindingCard::tryClicked);
}

void FindingCard::showFinding(std::size_t rank, const Finding& finding, const Explanation& explanation,
                              const TraceInfo& info, bool isOfStartUp)
{
    m_key = FindingKey::of(finding, isOfStartUp);
    m_fixes = isOfStartUp ? Fixes{} : replayedFor(finding);
    setParagraph(m_title, QString::number(rank) + ". " + printable(finding.title));
    setParagraph(m_place, toQt(nameOf(finding.cause)) + " · " + printable(explanation.placeText(finding)));
    m_source->showLine(finding.stack, info.recordedAt);
    setParagraph(m_gain, printable(explanation.gainText(finding)));
    setTone(m_gain, finding.predictedWall ? "better" : "");
    setParagraph(m_advice, printable(finding.advice));
    // Setting the same text again, as Live would, drops the user's selection.
    if (const QString fix = toQt(finding.fix); fix != m_fix->toPlainText())
        m_fix->setPlainText(fix);
    m_fix->setVisible(!finding.fix.empty());
    m_copy->setVisible(!finding.fix.empty());
    setParagraph(m_ordering,
                 finding.ordering.empty() ? QString{} : "Take care: " + printable(finding.ordering));
    setParagraph(m_summary, "Evidence: " + printable(finding.summary));
    setParagraph(m_assumptions, paragraphsOf(finding.assumptions, "Inferred: "));
}

void FindingCard::showAllTogether(const Explanation& explanation)
{
    m_key.reset();
    m_fixes = {};
    for (const Finding& finding : explanation.findings)
        m_fixes = m_fixes | replayedFor(finding);
    setParagraph(m_title, "All the fixes together");
    setParagraph(m_place, {});
    m_source->showLine({});
    setParagraph(m_gain, printable(explanation.togetherText()));
    setTone(m_gain, "better");
    setParagraph(m_advice, {});
}

void FindingCard::showButtons(const Buttons& buttons)
{
    m_show->setObjectName("show:" + buttons.name);
    m_preview->setObjectName("preview:" + buttons.name);
    m_try->setObjectName("try:" + buttons.name);
    m_more->setObjectName("details:" + buttons.name);
    m_show->setVisible(m_key.has_value());
    m_more->setVisible(m_key.has_value());
    m_details->setVisible(m_key && m_more->isChecked());
    m_show->setChecked(buttons.isShown);
    m_preview->setVisible(!m_fixes.empty());
    m_preview->setChecked(buttons.isPreviewed);
    m_try->setVisible(!buttons.remedy.isEmpty());
    m_try->setToolTip(literalHtml("Run it again: " + buttons.remedy));
    show();
}

void FindingCard::suggestOpen(bool open)
{
    if (!m_userChose)
        m_more->setChecked(open);
}

} // namespace streamscope

#include "panels/details_panel.h"

#include "document/qt_text.h"
#include "document/span_facts.h"
#include "formats/export/spreadsheet_text.h"
#include "panels/boxes.h"

#include <QApplication>
#include <QClipboard>

namespace streamscope {

DetailsPanel::DetailsPanel()
{
    setAccessibleName("Selection");
    setWeight(m_name, QFont::DemiBold);
    m_facts->setTextFormat(Qt::RichText);
    m_showFullName->setCheckable(true);
    addAll(scrollingColumn(this), {m_name,
                                   m_place,
                                   m_why,
                                   {m_showHolder, 0, Qt::AlignLeft},
                                   m_facts,
                                   inRow({m_showFullName, m_copyName, emptyRoom}),
                                   m_fullName,
                                   emptyRoom});
    m_fullName->hide();

    connect(m_showHolder, &QPushButton::clicked, this, [this] { emit spanChosen(m_holder); });
    connect(m_showFullName, &QPushButton::toggled, m_fullName, &QLabel::setVisible);
    connect(m_copyName, &QPushButton::clicked, this, [this] {
        QApplication::clipboard()->setText(toQt(spreadsheetText(terminalSafe(m_fullText.toStdString()))));
    });
}

void DetailsPanel::showSpan(const Run& run, SpanId span, const std::optional<Lateness>& lateness,
                            const QString& pending)
{
    setParagraph(m_name, run.label(span));
    setParagraph(m_place, whereAndWhat(run, span));
    setParagraph(m_why, lateness ? printable(lateness->sentence) : pending);
    setTone(m_why, lateness ? "" : "quiet");
    m_holder = lateness ? lateness->heldBy : SpanId::None;
    m_showHolder->setVisible(m_holder != SpanId::None);
    m_facts->setText(factsHtml(factsOf(run, span), appTheme().quietText.name()));

    const std::string_view name = run.trace().name(span);
    m_fullText = name.empty() ? run.label(span) : toQt(name);
    const bool isShortened = printable(name) != run.label(span) && !name.empty();
    m_showFullName->setVisible(isShortened);
    setParagraph(m_fullName, isShortened ? printable(name) : QString{});
    m_fullName->setVisible(isShortened && m_showFullName->isChecked());
}

} // namespace streamscope

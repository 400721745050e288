#include "panels/details_panel.h"

#include "document/qt_text.h"
#include "document/span_facts.h"
#include "formats/export/spreadsheet_text.h"
#include "panels/look.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QLabel>
#include <QPushButton>
#include <QTextDocumentFragment>

namespace streamscope {

DetailsPanel::DetailsPanel()
    : m_name(paragraph()),
      m_place(paragraph({}, "quiet")),
      m_why(paragraph()),
      m_showHolder(new QPushButton{"Go to what held it"}),
      m_facts(paragraph()),
      m_showFullName(new QPushButton{"Full name"}),
      m_copyName(new QPushButton{"Copy name"}),
      m_fullName(paragraph({}, "code"))
{
    setAccessibleName("Selection");
    setWeight(m_name, QFont::DemiBold);
    m_facts->setTextFormat(Qt::RichText);
    m_showFullName->setCheckable(true);
    QVBoxLayout* column = scrollingColumn(this);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(m_showFullName);
    buttons->addWidget(m_copyName);
    buttons->addStretch();
    column->addWidget(m_name);
    column->addWidget(m_place);
    column->addWidget(m_why);
    column->addWidget(m_showHolder, 0, Qt::AlignLeft);
    column->addWidget(m_facts);
    column->addLayout(buttons);
    column->addWidget(m_fullName);
    column->addStretch();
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

QString DetailsPanel::text() const
{
    return QStringList{m_name->text(), m_place->text(), m_why->text(),
                       QTextDocumentFragment::fromHtml(m_facts->text()).toPlainText()}
        .join('\n');
}

} // namespace streamscope

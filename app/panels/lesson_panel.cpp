#include "panels/lesson_panel.h"

#include "document/qt_text.h"
#include "panels/look.h"

#include <QEvent>
#include <QTextBlock>

namespace streamscope {
namespace {

/// Code in the program's own font, set apart by its colour: a server has no fixed-width one.
void restyle(QTextDocument& document)
{
    QTextCursor cursor{&document};
    std::vector<std::pair<int, int>> code;
    for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
        QTextBlockFormat spacing;
        spacing.setTopMargin(0);
        spacing.setBottomMargin(block.textList() ? 3 : 7);
        spacing.setLineHeight(108, QTextBlockFormat::ProportionalHeight);
        cursor.setPosition(block.position());
        cursor.mergeBlockFormat(spacing);
        for (const QTextLayout::FormatRange& range : block.textFormats()) {
            if (range.format.fontFixedPitch() || range.format.hasProperty(QTextFormat::FontFamilies))
                code.emplace_back(block.position() + range.start, range.length);
        }
    }
    for (const auto& [start, length] : code) {
        cursor.setPosition(start);
        cursor.setPosition(start + length, QTextCursor::KeepAnchor);
        QTextCharFormat format;
        format.setFontWeight(cursor.charFormat().fontWeight());
        format.setForeground(appTheme().accent);
        cursor.setCharFormat(format);
    }
}

} // namespace

LessonPanel::LessonPanel(const WorkloadDraft& draft) : m_draft(draft)
{
    setAccessibleName("Lesson");
    setOpenLinks(false);
    document()->setDocumentMargin(12);
    document()->setIndentWidth(16);
    connect(&draft, &WorkloadDraft::changed, this, &LessonPanel::followDraft);
    followDraft();
}

void LessonPanel::followDraft()
{
    const QString title = m_draft.isLesson() ? "**About this lesson**" : "**About this workload**";
    const QString markdown = title + "\n\n" + toQt(m_draft.file().text);
    // The same text again would lose the reader's place.
    if (std::exchange(m_markdown, markdown) != markdown)
        showText();
}

QVariant LessonPanel::loadResource(int /*type*/, const QUrl& /*name*/)
{
    // A null answer would make the document open the file itself.
    return QImage{1, 1, QImage::Format_Alpha8};
}

void LessonPanel::changeEvent(QEvent* event)
{
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::StyleChange)
        showText();
}

void LessonPanel::showText()
{
    document()->setMarkdown(m_markdown,
                            QTextDocument::MarkdownFeatures{QTextDocument::MarkdownDialectGitHub} |
                                QTextDocument::MarkdownNoHTML);
    restyle(*document());
    moveCursor(QTextCursor::Start);
}

} // namespace streamscope

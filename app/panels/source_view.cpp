#include "panels/source_view.h"

#include "document/qt_text.h"
#include "panels/boxes.h"
#include "panels/look.h"

#include <QLabel>
#include <QTextEdit>

namespace streamscope {

SourceView::SourceView()
    : m_text(codeBlock("source", "The source around its line")), m_caveat(paragraph({}, "caution"))
{
    addAll(new QVBoxLayout{this}, {m_text, m_caveat})->setContentsMargins(0, 0, 0, 0);
    m_text->setLineWrapMode(QTextEdit::NoWrap);
    hide();
}

void SourceView::showLine(std::span<const SourceFrame> stack, std::chrono::sys_seconds recordedAt)
{
    const std::optional<SourceFrame> frame = stack.empty() ? std::nullopt : std::optional{stack.front()};
    if (frame == m_frame && recordedAt == m_recordedAt)
        return;
    m_frame = frame;
    m_recordedAt = recordedAt;
    m_reader.cancel();
    hide();
    if (frame) {
        m_reader.add(
            [line = *frame, recordedAt](const std::stop_token&) { return sourceAround(line, recordedAt); },
            [this](const std::optional<SourceExcerpt>& excerpt) { showExcerpt(excerpt); },
            [](const QString&) {});
    }
}

void SourceView::showExcerpt(const std::optional<SourceExcerpt>& excerpt)
{
    if (!excerpt)
        return;
    constexpr QChar digitSpace{0x2007};
    m_text->clear();
    QTextCursor cursor{m_text->document()};
    const auto digits = QString::number(excerpt->firstLine + std::ssize(excerpt->lines) - 1).size();
    for (int number = excerpt->firstLine; const std::string& line : excerpt->lines) {
        const bool isOwn = number == excerpt->line;
        const QString lead = QString::number(number).rightJustified(digits, digitSpace) + ' ' +
                             (isOwn ? QChar{'>'} : digitSpace) + ' ';
        // The panel is narrow. The line itself wraps, and those around it are cut.
        QTextBlockFormat block;
        block.setNonBreakableLines(!isOwn);
        block.setLeftMargin(m_text->fontMetrics().horizontalAdvance(lead));
        block.setTextIndent(-block.leftMargin());
        QTextCharFormat letters;
        letters.setFontWeight(isOwn ? QFont::Bold : QFont::Normal);
        if (number++ > excerpt->firstLine)
            cursor.insertBlock();
        cursor.setBlockFormat(block);
        cursor.insertText(lead + printable(line), letters);
    }
    m_text->moveCursor(QTextCursor::Start);
    setParagraph(m_caveat, printable(excerpt->caveat));
    show();
}

} // namespace streamscope

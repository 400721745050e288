// The knobs' workload as a stand-alone .cu file, with the lines that the last change touched marked.
#include "document/qt_text.h"
#include "experiments/experiments.h"
#include "experiments/line_diff.h"
#include "panels/look.h"
#include "workload/cuda_source.h"

#include <QApplication>
#include <QClipboard>
#include <QPainter>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <QScrollBar>
#include <QSyntaxHighlighter>

namespace streamscope {
namespace {

/// Sets apart CUDA's own calls, which are the subject, and the comments.
class CudaHighlighter final : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
    void highlightBlock(const QString& text) override
    {
        static const QRegularExpression token{
            R"re("(?:[^"\\]|\\.)*"|(//.*)|(\bcuda[A-Z]\w*|\bthrust::[\w:]+|<<<|>>>))re"};
        for (const QRegularExpressionMatch& match : token.globalMatch(text)) {
            if (match.lastCapturedIndex() > 0) {
                setFormat(static_cast<int>(match.capturedStart()), static_cast<int>(match.capturedLength()),
                          match.lastCapturedIndex() == 1 ? appTheme().quietText : appTheme().accent);
            }
        }
    }
};

class CodeView final : public QPlainTextEdit {
public:
    CodeView()
    {
        setObjectName("source");
        setAccessibleName("CUDA source");
        setReadOnly(true);
        setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
        setLineWrapMode(NoWrap);
        setTone(this, "sheet");
        document()->setDocumentMargin(12);
    }

    void showSource(const QString& source, LineDiff diff)
    {
        const int scroll = verticalScrollBar()->value();
        m_diff = std::move(diff);
        setPlainText(source);
        verticalScrollBar()->setValue(scroll);
        markChanges();
        goToNextChange();
    }

    bool hasChanges() const { return !m_diff.changed.empty() || !m_diff.removedBefore.empty(); }

    /// The next stretch of changes after the cursor, going round at the end.
    void goToNextChange()
    {
        std::set<int> starts = m_diff.removedBefore;
        std::ranges::copy_if(m_diff.changed, std::inserter(starts, starts.end()),
                             [this](int line) { return !m_diff.changed.contains(line - 1); });
        if (starts.empty())
            return;
        const auto next = starts.upper_bound(textCursor().blockNumber());
        setTextCursor(QTextCursor{lineAt(next == starts.end() ? *starts.begin() : *next)});
        centerCursor();
    }

    void restyle()
    {
        m_highlighter->rehighlight();
        markChanges();
    }

protected:
    void paintEvent(QPaintEvent* event) override
    {
        QPlainTextEdit::paintEvent(event);
        QPainter painter{viewport()};
        for (const int line : m_diff.removedBefore)
            painter.fillRect(0, cursorRect(QTextCursor{lineAt(line)}).top() - 1, width(), 2,
                             appTheme().worse);
    }

private:
    QTextBlock lineAt(int line) const
    {
        return document()->findBlockByNumber(std::min(line, blockCount() - 1));
    }

    void markChanges()
    {
        QTextCharFormat format;
        format.setBackground(mixed(appTheme().copy, appTheme().canvas, 0.25));
        format.setProperty(QTextFormat::FullWidthSelection, true);
        QList<QTextEdit::ExtraSelection> marks;
        for (const int line : m_diff.changed)
            marks.push_back({QTextCursor{lineAt(line)}, format});
        setExtraSelections(marks);
    }

    LineDiff m_diff;
    QSyntaxHighlighter* m_highlighter = new CudaHighlighter{document()};
};

class CodePage final : public ExperimentPage {
public:
    explicit CodePage(const Workbench& workbench) : ExperimentPage(workbench)
    {
        m_next = addButton("nextChange", "Next change", [this] { m_view->goToNextChange(); });
        addExport("copySource", "Copy", [this] { QApplication::clipboard()->setText(m_source); });
        addExport("saveSource", "Save…", [this] {
            bench().saver.exportBytes(
                "Save the source", bench().draft.name(), {{"CUDA source", "cu"}},
                [this](const std::filesystem::path&) { return m_source.toStdString(); });
        });
        setBody(m_view);
        setHasResult(true);
        connect(&bench().draft, &WorkloadDraft::changed, this, &CodePage::begin);
    }

    void begin() override
    {
        const Workload& workload = bench().draft.workload();
        const QString before = std::exchange(m_source, toQt(cudaSource(workload)));
        const bool isSameFile =
            std::exchange(m_origin, sourceOf(workload.origin)) == sourceOf(workload.origin);
        if (before == m_source)
            return;
        m_view->showSource(m_source, isSameFile ? changesFrom(before) : LineDiff{});
        m_next->setEnabled(m_view->hasChanges());
        setStatus(m_view->hasChanges()
                      ? "Shaded lines came with the last change of a knob, and a rule shows where lines went."
                      : "This compiles with plain nvcc. Change a knob, and the lines that it stands for are "
                        "marked.");
    }

private:
    void restyle() override { m_view->restyle(); }

    /// Without the comment at the top, which names the variant and so changes every time.
    LineDiff changesFrom(const QString& before) const
    {
        const QStringList lines = m_source.split('\n');
        const auto code =
            std::ranges::find_if(lines, [](const QString& line) { return !line.startsWith("//"); }) -
            lines.begin();
        LineDiff diff = diffLines(before.split('\n'), lines);
        std::erase_if(diff.changed, [code](int line) { return line < code; });
        std::erase_if(diff.removedBefore, [code](int line) { return line <= code; });
        return diff;
    }

    CodeView* m_view = new CodeView;
    QPushButton* m_next = nullptr;
    QString m_source;
    std::string m_origin;
};

} // namespace

ExperimentPage* makeCodePage(const Workbench& bench)
{
    return new CodePage{bench};
}

} // namespace streamscope

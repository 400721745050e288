#pragma once

#include "document/insight.h"
#include "panels/look.h"
#include "panels/source_view.h"

#include <QFrame>
#include <QLabel>
#include <QPushButton>
#include <QToolButton>

namespace streamscope {

/// One finding in brief, with its code and evidence a click away. A card is filled again and never remade, so
/// that a click lands while Live updates it.
class FindingCard final : public QFrame {
    Q_OBJECT

public:
    FindingCard();

    /// `rank` counts from 1.
    void showFinding(std::size_t rank, const Finding& finding, const Explanation& explanation,
                     const TraceInfo& info, bool isOfStartUp);
    void showAllTogether(const Explanation& explanation);

    struct Buttons {
        QString name; ///< Ends each button's object name.
        bool isShown = false;
        bool isPreviewed = false;
        QString remedy; ///< What Try it would change. Empty where it can change nothing.
    };
    void showButtons(const Buttons& buttons);
    /// Does nothing once the user has opened or closed it.
    void suggestOpen(bool open);

    /// None for all the findings together.
    const std::optional<FindingKey>& key() const { return m_key; }
    /// Empty where no replay applies.
    const Fixes& fixes() const { return m_fixes; }

signals:
    void showToggled(bool on);
    void previewToggled(bool on);
    void tryClicked();

private:
    std::optional<FindingKey> m_key;
    Fixes m_fixes;
    bool m_userChose = false;
    QLabel* m_title = paragraph();
    QLabel* m_place = paragraph({}, "quiet");
    SourceView* m_source = new SourceView;
    QLabel* m_gain = paragraph({}, "better");
    QLabel* m_advice = paragraph();
    QWidget* m_details = new QWidget;
    QTextEdit* m_fix = codeBlock("fix", "The fix");
    QPushButton* m_copy = new QPushButton{"Copy"};
    QLabel* m_ordering = paragraph({}, "caution");
    QLabel* m_summary = paragraph();
    QLabel* m_assumptions = paragraph({}, "quiet");
    QPushButton* m_show = new QPushButton{"Show"};
    QPushButton* m_preview = new QPushButton{"Preview"};
    QPushButton* m_try = new QPushButton{"Try it"};
    QToolButton* m_more = new QToolButton;
};

/// Each as a paragraph, after `lead`.
QString paragraphsOf(std::span<const std::string> sentences, const QString& lead = {});

} // namespace streamscope

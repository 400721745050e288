#pragma once

#include "document/study.h"
#include "panels/look.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>

namespace streamscope {

class FindingCard;

/// How long a step takes, and what held it up, the largest loss first. A button's object name is "show:",
/// "preview:", "try:" or "details:" and then its cause, with ":2" for that cause's second finding, and
/// "start-up:" before it for one of start-up's. "all" stands for every finding together.
class FindingsPanel final : public QScrollArea {
    Q_OBJECT

public:
    /// Says what Try it would change for these causes. Empty where it can change nothing.
    using DescribeRemedy = std::function<QString(CauseSet)>;

    FindingsPanel(Study& study, DescribeRemedy describeRemedy);

    /// Marks the finding whose evidence the chart shows.
    void setShown(std::optional<FindingKey> finding);
    /// For teaching: the findings wait behind a button, for each run, until the audience has guessed.
    void setConcealed(bool concealed);
    bool isConcealed() const { return m_isConcealed; }
    void refresh();

signals:
    void concealedChanged();
    void showRequested(std::optional<streamscope::FindingKey> finding);
    /// A knob mends a cause at all its sites.
    void tryRequested(streamscope::CauseSet causes);

private:
    struct Cards {
        QVBoxLayout* column = new QVBoxLayout;
        std::vector<FindingCard*> all;
    };

    QString statusText() const;
    /// Each takes null for nothing.
    void showSteps(const Scope* scope);
    void showCards(Cards& cards, const Explanation* explanation, bool isOfStartUp);
    void showStartUp(const Insight* insight);
    void showNotes(const Insight* insight);
    FindingCard& cardAt(Cards& cards, std::size_t index);
    void showButtons(FindingCard& card, const QString& name) const;

    Study& m_study;
    DescribeRemedy m_describeRemedy;
    QLabel* m_steps = paragraph({}, "quiet");
    QLabel* m_status = paragraph();
    QPushButton* m_explain = new QPushButton{"Explain it anyway"};
    QPushButton* m_reveal = new QPushButton{"Reveal the findings"};
    Cards m_cards;
    QLabel* m_warnings = paragraph({}, "caution");
    QLabel* m_lacks = paragraph({}, "quiet");
    QPushButton* m_showStartUp = new QPushButton{"Start-up's findings"};
    QPushButton* m_showNotes = new QPushButton{"Notes"};
    QLabel* m_startUp = paragraph();
    Cards m_startUpCards;
    QLabel* m_notes = paragraph({}, "quiet");
    std::optional<FindingKey> m_shown;
    bool m_isConcealed = false;
};

} // namespace streamscope

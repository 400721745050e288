#pragma once

#include "document/study.h"
#include "panels/look.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>

namespace streamscope {

/// What held the run up, the largest loss first, each with its fix and what that would gain. A button's
/// object name is "show:CAUSE", "preview:CAUSE" or "try:CAUSE"; "all" stands for every cause together.
class FindingsPanel final : public QScrollArea {
    Q_OBJECT

public:
    /// Says what Try it would change for these causes. Empty where it can change nothing.
    using DescribeRemedy = std::function<QString(CauseSet)>;

    FindingsPanel(Study& study, DescribeRemedy describeRemedy);

    /// Marks the finding whose evidence the chart shows.
    void setShown(std::optional<Cause> cause);
    /// For teaching: the findings wait behind a button, for each run, until the audience has guessed.
    void setConcealed(bool concealed);
    bool isConcealed() const { return m_isConcealed; }
    void refresh();

signals:
    void concealedChanged();
    void showRequested(std::optional<streamscope::Cause> cause);
    void tryRequested(streamscope::CauseSet causes);

private:
    class Card;

    QString statusText() const;
    Card* cardAt(std::size_t index);

    Study& m_study;
    DescribeRemedy m_describeRemedy;
    QLabel* m_status = paragraph({}, "quiet");
    QPushButton* m_explain = new QPushButton{"Explain the whole trace"};
    QPushButton* m_reveal = new QPushButton{"Reveal the findings"};
    QVBoxLayout* m_cardColumn = new QVBoxLayout;
    std::vector<Card*> m_cards;
    QLabel* m_notes = paragraph({}, "quiet");
    QLabel* m_warnings = paragraph({}, "caution");
    std::optional<Cause> m_shown;
    bool m_isConcealed = false;
};

} // namespace streamscope

#pragma once

#include "document/record_control.h"
#include "panels/look.h"

#include <QScrollArea>

class QAbstractButton;
class QPushButton;

namespace streamscope {

/// The allocation strategy of the program that is being recorded. A click changes the running program.
class SwapPanel final : public QScrollArea {
public:
    explicit SwapPanel(RecordControl& recorder);

private:
    void addChoice(QAbstractButton* button, std::optional<Swap> swap);
    void choose(std::optional<Swap> swap, bool isOn);
    void answer(bool goesAhead);
    QString statusText() const;
    void refresh();

    RecordControl& m_recorder;
    std::vector<std::pair<QAbstractButton*, std::optional<Swap>>> m_choices; ///< None is "as written".
    std::optional<Swap> m_asked;  ///< It drops an ordering, and waits for the user's answer.
    std::vector<Swap> m_accepted; ///< For this program.
    QVBoxLayout* m_column;
    QFrame* m_question = new QFrame;
    QLabel* m_drops = paragraph({}, "caution");
    QLabel* m_status = paragraph({}, "quiet");
    QLabel* m_dropped = paragraph({}, "caution");
};

} // namespace streamscope

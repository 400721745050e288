#pragma once

#include "document/job_queue.h"

#include <QScrollArea>

class QGridLayout;

namespace streamscope {

/// The start page: every lesson with a thumbnail of its real recording, beside the other ways in. A card's
/// object name is "lesson:ID".
class Gallery final : public QScrollArea {
    Q_OBJECT

public:
    /// Each action becomes a button.
    explicit Gallery(const QList<QAction*>& waysIn);

signals:
    void lessonChosen(const QString& id);

protected:
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    class Card;

    QGridLayout* m_grid;
    std::vector<Card*> m_cards;
    int m_columns = 0;
    bool m_hasLoaded = false;
    JobQueue m_jobs;
};

} // namespace streamscope

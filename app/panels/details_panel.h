#pragma once

#include "document/run.h"
#include "explain/explanation.h"

#include <QScrollArea>

class QLabel;
class QPushButton;

namespace streamscope {

/// The selected span: why it was late, and all that the trace says of it.
class DetailsPanel final : public QScrollArea {
    Q_OBJECT

public:
    DetailsPanel();

    /// `pending` says why there is no `lateness` yet.
    void showSpan(const Run& run, SpanId span, const std::optional<Lateness>& lateness,
                  const QString& pending);
    /// All that it shows, as plain text.
    QString text() const;

signals:
    /// The user wants to see another span of the same run.
    void spanChosen(streamscope::SpanId span);

private:
    QLabel* m_name;
    QLabel* m_place;
    QLabel* m_why;
    QPushButton* m_showHolder;
    QLabel* m_facts;
    QPushButton* m_showFullName;
    QPushButton* m_copyName;
    QLabel* m_fullName;
    QString m_fullText;
    SpanId m_holder = SpanId::None;
};

} // namespace streamscope

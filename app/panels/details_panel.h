#pragma once

#include "document/run.h"
#include "explain/explanation.h"
#include "panels/look.h"

#include <QLabel>
#include <QPushButton>
#include <QScrollArea>

namespace streamscope {

/// The selected span: why it was late, and all that the trace says of it.
class DetailsPanel final : public QScrollArea {
    Q_OBJECT

public:
    DetailsPanel();

    /// `pending` says why there is no `lateness` yet.
    void showSpan(const Run& run, SpanId span, const std::optional<Lateness>& lateness,
                  const QString& pending);

signals:
    /// The user wants to see another span of the same run.
    void spanChosen(streamscope::SpanId span);

private:
    QLabel* m_name = paragraph();
    QLabel* m_place = paragraph({}, "quiet");
    QLabel* m_why = paragraph();
    QPushButton* m_showHolder = new QPushButton{"Go to what held it"};
    QLabel* m_facts = paragraph();
    QPushButton* m_showFullName = new QPushButton{"Full name"};
    QPushButton* m_copyName = new QPushButton{"Copy name"};
    QLabel* m_fullName = paragraph({}, "code");
    QString m_fullText;
    SpanId m_holder = SpanId::None;
};

} // namespace streamscope

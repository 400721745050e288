#pragma once

#include "document/workload_draft.h"

#include <QTextBrowser>

namespace streamscope {

/// The text of the lesson or workload file. It is Markdown without HTML, and loads nothing that it names.
class LessonPanel final : public QTextBrowser {
public:
    explicit LessonPanel(const WorkloadDraft& draft);

    bool hasText() const { return !m_draft.file().text.empty(); }
    QVariant loadResource(int type, const QUrl& name) override;

protected:
    void changeEvent(QEvent* event) override;

private:
    void followDraft();
    void showText();

    const WorkloadDraft& m_draft;
    QString m_markdown;
};

} // namespace streamscope

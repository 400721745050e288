#pragma once

#include "document/job_queue.h"
#include "explain/source_excerpt.h"

#include <QWidget>

class QLabel;
class QTextEdit;

namespace streamscope {

/// The source around a line, read on another thread. It is hidden where there is none to show.
class SourceView final : public QWidget {
public:
    SourceView();

    /// Of the first frame, if there is one.
    void showLine(std::span<const SourceFrame> stack, std::chrono::sys_seconds recordedAt = {});

private:
    void showExcerpt(const std::optional<SourceExcerpt>& excerpt);

    QTextEdit* m_text;
    QLabel* m_caveat;
    std::optional<SourceFrame> m_frame;
    std::chrono::sys_seconds m_recordedAt;
    JobQueue m_reader;
};

} // namespace streamscope

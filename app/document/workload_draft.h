#pragma once

#include "workload/workload_file.h"

#include <QObject>

namespace streamscope {

/// The workload that the knobs show: a lesson or a user's file, as the user has since changed it.
class WorkloadDraft final : public QObject {
    Q_OBJECT

public:
    /// The first lesson. Throws InputError where the lessons are missing.
    WorkloadDraft();

    const WorkloadFile& file() const { return m_file; }
    /// Empty for a lesson, and for a workload that came in a trace.
    const std::filesystem::path& path() const { return m_path; }
    bool isLesson() const { return m_isLesson; }
    const Workload& workload() const { return m_workload; }
    /// The variant that the workload is now the same as, if any.
    const Variant* variant() const;
    /// What sets it apart: "sandbox:malloc-free", or "sandbox:async, streams 8".
    QString name() const;

    // These throw InputError, and then change nothing.
    void openFile(WorkloadFile file, std::filesystem::path path, std::string_view variant = {});
    void chooseVariant(std::string_view name);
    void setKnob(std::string_view key, std::string_view value);
    /// Another workload in the same file's name, such as one with a fix applied.
    void setWorkload(Workload workload);

    /// Shows the workload of an earlier run. That is no edit.
    void restore(const Workload& workload);

signals:
    /// Anything above.
    void changed();
    /// Sent after changed(), for all but restore().
    void edited();

private:
    void assign(Workload workload);

    WorkloadFile m_file;
    std::filesystem::path m_path;
    bool m_isLesson = true;
    Workload m_workload;
};

/// An origin without its variant: the lesson or the file.
std::string_view sourceOf(std::string_view origin);

/// The workload that a lab run's trace carries. None for other traces, and where it does not parse.
std::optional<Workload> workloadOf(const TraceInfo& info);

} // namespace streamscope

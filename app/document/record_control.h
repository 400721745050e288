#pragma once

#include "document/job_queue.h"
#include "document/session.h"
#include "record/client/program_recording.h"

#include <mutex>

namespace streamscope {

/// Records one program at a time into the session, which holds its latest spans; the file gets them all.
class RecordControl final : public QObject {
    Q_OBJECT

public:
    /// What the latest records say of the swaps.
    struct SwapState {
        std::optional<SwapSet> inForce;
        std::vector<Swap> idle; ///< Those of them that have found nothing to act on.

        bool operator==(const SwapState&) const = default;
    };

    explicit RecordControl(Session& session);

    /// Only while it canStart(). An earlier program that still runs is let go. Without an output, it chooses
    /// a file in the user's cache folder.
    void start(RecordRequest request);
    /// Ends the trace, and not the program.
    void stop();
    /// Asks the program to end, and kills it if it has been asked before.
    void endProgram();
    /// Changes the running program. Only while it canSwap().
    void setSwaps(SwapSet swaps);

    bool canSwap() const { return isActive() && m_request->options.swapsMayChange; }
    /// Those that were last asked for.
    SwapSet swaps() const { return m_swaps; }
    const SwapState& swapState() const { return m_swapState; }

    bool isActive() const { return m_isActive; }
    /// Also after stop(), until the program ends.
    bool hasProgram() const { return m_recording.has_value(); }
    /// That of `record --live`, which has this process's streams and gives it its exit status.
    bool hasCommandLineProgram() const { return hasProgram() && m_passesThrough; }
    bool canStart() const { return !isActive() && !hasCommandLineProgram(); }
    bool hasAskedProgramToEnd() const { return m_hasAskedToEnd; }
    const QString& programName() const { return m_name; }
    /// The latest program that was still running when its trace ended.
    const std::optional<RunningProgram>& runningOn() const { return m_runningOn; }
    /// The program has been started and has not yet used CUDA.
    bool isWaiting() const { return isActive() && m_entry == RunNumber::None; }
    const std::filesystem::path& output() const { return m_output; }

signals:
    void stateChanged();
    void swapsChanged();
    /// What the program or its launcher has printed since the last time.
    void printed(const QString& text);
    void remarked(const QString& text);
    /// `entry` is None where nothing was recorded.
    void ended(streamscope::RunNumber entry, const streamscope::RecordEnd& end);
    /// After ended(), at once or much later.
    void programEnded(const streamscope::RecordEnd& end);

private:
    /// What the recording's thread has left for this one.
    struct Mail {
        TracePtr trace;
        std::string text;
        std::string remark;
        std::optional<RecordEnd> end;
        std::optional<RecordEnd> programEnd;
    };

    void post(const std::function<void(Mail&)>& write);
    void collect();
    void show(RunPtr run);
    void noteSwaps(const Trace& trace);
    void finish(const RecordEnd& end);
    void finishProgram(const RecordEnd& end);

    Session& m_session;
    std::shared_ptr<const RecordRequest> m_request;
    SwapSet m_swaps;
    SwapState m_swapState;
    QString m_name;
    bool m_isActive = false;
    bool m_passesThrough = false;
    bool m_hasAskedToEnd = false;
    std::optional<RunningProgram> m_runningOn;
    std::filesystem::path m_output;
    RunNumber m_entry = RunNumber::None;
    std::optional<Time> m_origin; ///< Stays as the oldest spans are let go.
    std::mutex m_mutex;
    Mail m_mail;
    bool m_hasRung = false;
    JobQueue m_jobs;
    std::optional<ProgramRecording> m_recording;
};

} // namespace streamscope

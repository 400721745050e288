#include "record/client/recording_intake.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// With the recorder's own tick, this is what a kill of every process can cost.
constexpr Duration flushPeriod = 30ms;

} // namespace

RecordingIntake::RecordingIntake(const RecordRequest& request, const RecordListener& listener,
                                 std::function<void(const Notice&)> onNotice)
    : m_output(request.output),
      m_onTrace(listener.onTrace),
      m_onRemark(listener.onRemark ? listener.onRemark : [](std::string_view) {}),
      m_decoder({.onBegin = [this]() -> TraceSink& {
                     if (!m_journal)
                         m_journal.emplace(m_output, m_onRemark);
                     m_open = true;
                     return *m_journal;
                 },
                 .onEnd = [this] { m_open = false; },
                 .onNotice = std::move(onNotice)})
{
    if (request.watched && m_onTrace)
        m_viewReader.emplace(m_onTrace);
}

void RecordingIntake::feed(std::string_view bytes)
{
    m_decoder.feed(bytes);
    if (m_viewReader) {
        m_viewReader->feed(bytes);
        m_view.noteChange();
    }
}

void RecordingIntake::attend()
{
    if (m_journal && monotonicNow() >= m_nextFlush) {
        m_journal->flush();
        m_nextFlush = monotonicNow() + flushPeriod;
    }
    TraceBuilder* view = m_viewReader ? m_viewReader->openTrace() : nullptr;
    if (view != nullptr && !m_journal->fault().empty())
        view->warn("Only this view has the latest records: " + m_journal->fault());
    if (const TracePtr trace = m_view.snapshotIfDue(view, true))
        m_onTrace(trace);
}

Duration RecordingIntake::timeUntilDue() const
{
    return std::min(m_view.timeUntilDue().value_or(flushPeriod), flushPeriod);
}

void RecordingIntake::finish(RecordEnd& end)
{
    const Ending ending = end.failure.empty() ? Ending::Stopped : Ending::Cut;
    // Not the failure itself, which may quote whatever the launcher printed.
    constexpr std::string_view lostSight =
        "The connection was dropped, or the recorder failed, before the program ended.";
    if (m_open && !end.failure.empty())
        m_journal->warn(lostSight);
    if (std::exchange(m_open, false))
        m_journal->end({.ending = ending});
    if (TraceBuilder* view = m_viewReader ? m_viewReader->openTrace() : nullptr) {
        if (!end.failure.empty())
            view->warn(lostSight);
        m_viewReader->finish(ending);
    }
    m_viewReader.reset();
    if (!m_journal)
        return;
    end.wroteOutput = m_journal->wroteFile();
    end.gpuOperations = m_journal->gpuOperations();
    end.remarks = m_journal->remarks();
    end.fileFault = m_journal->fault();
    std::erase(end.remarks, lostSight);
}

} // namespace streamscope

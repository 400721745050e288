#include "capture/recording_intake.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// With the recorder's own tick, this is what a kill of every process can cost.
constexpr Duration flushPeriod = 30ms;

} // namespace

RecordingIntake::RecordingIntake(const RecordRequest& request, std::function<void(TracePtr)> onTrace,
                                 std::function<void(const Notice&)> onNotice)
    : m_output(request.output),
      m_onTrace(std::move(onTrace)),
      m_decoder({.onBegin = [this]() -> TraceSink& {
                     if (!m_journal)
                         m_journal.emplace(m_output);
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
    if (m_open && !end.failure.empty())
        m_journal->warn(end.failure);
    if (m_open)
        m_journal->end({.ending = ending});
    if (TraceBuilder* view = m_viewReader ? m_viewReader->openTrace() : nullptr) {
        if (!end.failure.empty())
            view->warn(end.failure);
        m_viewReader->finish(ending);
    }
    if (!m_journal)
        return;
    end.wroteOutput = true;
    end.gpuOperations = m_journal->gpuOperations();
    end.remarks = m_journal->remarks();
    std::erase(end.remarks, end.failure);
}

} // namespace streamscope

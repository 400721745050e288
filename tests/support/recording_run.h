#pragma once

#include "record/client/program_recording.h"

#include <condition_variable>
#include <mutex>

namespace streamscope::test {

/// A ProgramRecording that a test can wait for.
class RecordingRun {
public:
    /// `onTrace` runs on the recording's thread, and can hold it up.
    explicit RecordingRun(RecordRequest request, std::function<void()> onTrace = {})
        : m_onTrace(std::move(onTrace)),
          m_recording(std::move(request),
                      {[this](TracePtr trace) {
                           if (m_onTrace)
                               m_onTrace();
                           change([&] { m_view = std::move(trace); });
                       },
                       [this](const RecordEnd& end) { change([&] { m_end = end; }); },
                       [this](std::string_view text, bool isError) {
                           change([&] { (isError ? errors : output) += text; });
                       },
                       [this](std::string_view text) { change([&] { chatter += text; }); },
                       {},
                       [this](const RecordEnd& end) { change([&] { m_programEnd = end; }); }})
    {
    }

    RecordEnd end()
    {
        await([this] { return m_end.has_value(); });
        return *m_end;
    }
    RecordEnd programEnd()
    {
        await([this] { return m_programEnd.has_value(); });
        return *m_programEnd;
    }
    TracePtr viewWhere(const std::function<bool(const Trace&)>& holds)
    {
        TracePtr view;
        await([&] { return (view = m_view) && holds(*view); });
        return view;
    }
    TracePtr viewWith(std::size_t spans)
    {
        return viewWhere([spans](const Trace& view) { return view.spanCount() >= spans; });
    }
    void awaitOutput(std::string_view text)
    {
        await([&] { return contains(output, text); });
    }
    ProgramRecording* operator->() { return &m_recording; }

    /// To be read after end().
    std::string output;
    std::string errors;
    std::string chatter;

private:
    void change(auto action)
    {
        const std::scoped_lock lock{m_mutex};
        action();
        m_changed.notify_all();
    }
    void await(auto condition)
    {
        std::unique_lock lock{m_mutex};
        if (!m_changed.wait_for(lock, std::chrono::seconds{50}, condition))
            throw Error("the recording never got there: " + errors + chatter + (m_end ? m_end->failure : ""));
    }

    std::function<void()> m_onTrace;
    std::mutex m_mutex;
    std::condition_variable m_changed;
    TracePtr m_view;
    std::optional<RecordEnd> m_end;
    std::optional<RecordEnd> m_programEnd;
    ProgramRecording m_recording;
};

/// The spans of a kind, or only those with a name.
inline std::vector<SpanId> spansOf(const Trace& trace, SpanKind kind, std::string_view name = {})
{
    std::vector<SpanId> found;
    std::ranges::copy_if(trace.spanIds(), std::back_inserter(found), [&](SpanId id) {
        return trace.kind(id) == kind && (name.empty() || trace.name(id) == name);
    });
    return found;
}

} // namespace streamscope::test

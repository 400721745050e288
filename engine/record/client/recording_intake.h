#pragma once

#include "formats/native/record_reader.h"
#include "protocol/live_view.h"
#include "record/client/program_recording.h"
#include "record/client/trace_journal.h"

namespace streamscope {

/// Takes the collector's stream: the whole of it for the file, and its latest part for a viewer.
class RecordingIntake {
public:
    RecordingIntake(const RecordRequest& request, const RecordListener& listener,
                    std::function<void(const Notice&)> onNotice);

    void feed(std::string_view bytes);
    /// Writes and shows what is due.
    void attend();
    Duration timeUntilDue() const;
    bool hasEnded() const { return m_journal && !m_open; }
    /// Ends the trace if the collector has not, and puts what became of it into `end`. Records that come
    /// later are passed over.
    void finish(RecordEnd& end);

private:
    std::filesystem::path m_output;
    std::function<void(TracePtr)> m_onTrace;
    std::function<void(std::string_view)> m_onRemark;
    std::optional<TraceJournal> m_journal;
    bool m_open = false;
    Time m_nextFlush;
    RecordDecoder m_decoder;
    std::optional<RecordReader> m_viewReader;
    LiveView m_view;
};

} // namespace streamscope

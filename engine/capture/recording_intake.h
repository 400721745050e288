#pragma once

#include "capture/live_view.h"
#include "capture/program_recording.h"
#include "capture/trace_journal.h"
#include "formats/native/record_reader.h"

namespace streamscope {

/// Takes the collector's stream: the whole of it for the file, and its latest part for a viewer.
class RecordingIntake {
public:
    RecordingIntake(const RecordRequest& request, std::function<void(TracePtr)> onTrace,
                    std::function<void(const Notice&)> onNotice);

    /// Throws InputError if the file cannot be made.
    void feed(std::string_view bytes);
    /// Writes and shows what is due.
    void attend();
    Duration timeUntilDue() const;
    /// No more will come. Puts the failure, if any, into the trace, and what became of the trace into `end`.
    void finish(RecordEnd& end);

private:
    std::filesystem::path m_output;
    std::function<void(TracePtr)> m_onTrace;
    std::optional<TraceJournal> m_journal;
    bool m_open = false;
    Time m_nextFlush;
    RecordDecoder m_decoder;
    std::optional<RecordReader> m_viewReader;
    LiveView m_view;
};

} // namespace streamscope

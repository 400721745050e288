#pragma once

#include "formats/import/chrome_rows.h"

#include <set>

namespace streamscope::chrome {

/// Tells apart the ranks that a script has merged into one file. Each numbers its GPUs, streams and
/// correlations for itself, and a GPU's events do not name their process.
class Ranks {
public:
    /// Something that happened on a GPU.
    struct Record {
        LaneId stream;
        std::size_t position; ///< How many spans came before it in the file.
        Correlation correlation;
    };

    /// Gives each rank's work streams and GPUs of its own. Throws InputError where the file does not tell
    /// whose it is. Our own export has them apart already.
    Ranks(TraceDraft& draft, const Rows& rows, bool isOwnExport);

    /// The processes that made calls.
    std::size_t callerCount() const { return m_callerCount; }

    // These change nothing in a file of one rank.
    ProcessId ownerOf(const Record& record) const { return m_rule ? m_rule(record) : ProcessId::Unknown; }
    LaneId streamOf(const Record& record) { return streamIn(ownerOf(record), record.stream); }
    DeviceId gpuOf(ProcessId process, DeviceId device);
    /// Says of each GPU what the file says of the number that it had there.
    void describeGpus();

private:
    LaneId streamIn(ProcessId process, LaneId stream);

    TraceDraft& m_draft;
    std::size_t m_callerCount = 0;
    std::function<ProcessId(const Record&)> m_rule;
    std::map<std::pair<ProcessId, LaneId>, LaneId> m_streams;
    std::map<std::pair<ProcessId, DeviceId>, DeviceId> m_gpus;
    std::set<DeviceId> m_reserved; ///< Numbers that the file uses, for the first rank that does.
    std::set<DeviceId> m_taken;
    std::uint32_t m_spare = 0;
};

/// Throws InputError for a PyTorch trace in which several ranks have one process id.
void refuseRanksUnderOneId(const Trace& trace);

} // namespace streamscope::chrome

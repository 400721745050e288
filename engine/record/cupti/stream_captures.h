#pragma once

#include "trace/records.h"

#include <cuda.h>

#include <atomic>
#include <map>
#include <mutex>

namespace streamscope {

/// Which streams are being captured into graphs, followed from the program's calls. The driver cannot be
/// asked: a CUDA call inside a CUPTI callback may hang. Any thread may call it, with explicit handles.
class StreamCaptures {
public:
    void begin(CUstream origin);
    void end(CUstream origin);
    /// A stream joins a capture by waiting for an event that was recorded in it.
    void record(EventId event, CUstream stream);
    void wait(CUstream stream, EventId event);

    bool any() const { return m_any; }
    bool includes(CUstream stream) const;

private:
    /// With the thread for cudaStreamPerThread, which is another stream on each.
    using Stream = std::pair<CUstream, std::int64_t>;
    static Stream keyOf(CUstream stream);

    std::atomic<bool> m_any = false;
    mutable std::mutex m_mutex;
    /// Each with the origin of its capture.
    std::map<Stream, Stream> m_streams;
    std::map<EventId, Stream> m_events;
};

} // namespace streamscope

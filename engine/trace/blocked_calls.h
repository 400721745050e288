#pragma once

#include "trace/trace.h"

namespace streamscope {

/// For each span, whether it is a call that waited for the GPU: stream work ended during it, and it
/// waits by design, or lasted long and returned right after that work, or was a slow launch into a full
/// queue.
std::vector<bool> findBlockedCalls(const Trace& trace);

/// Tells the synchronizes after which nothing was issued. They held nothing up, so "host blocked" leaves them
/// out.
class FinalWaits {
public:
    explicit FinalWaits(const Trace& trace);

    bool contains(SpanId span) const
    {
        return m_trace->isBlocked(span) && isSynchronize(m_trace->role(span)) &&
               m_trace->end(span) > m_lastIssue;
    }

private:
    const Trace* m_trace;
    Time m_lastIssue = Time::min();
};

} // namespace streamscope

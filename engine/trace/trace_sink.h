#pragma once

#include "trace/catalog.h"
#include "trace/trace_info.h"

namespace streamscope {

/// Takes one trace's records, in any order: a TraceBuilder keeps them, a RecordWriter sends them on.
class TraceSink {
public:
    virtual ~TraceSink() = default;

    /// Issues the ids that spans carry.
    virtual CatalogBuilder& catalog() = 0;

    /// Replaces what was said before.
    virtual void setInfo(const TraceInfo& info) = 0;
    virtual void add(const Span& span) = 0;
    virtual void add(const MemoryChange& change) = 0;
    virtual void add(const PoolState& state) = 0;
    /// The source's clock has reached `now`, so running spans have lasted until then.
    virtual void advance(Time now) = 0;
    /// Counts records that are missing. `reason` completes "12 records were dropped: ...".
    virtual void lose(std::string_view reason, std::uint64_t count) = 0;
    /// Says something that the trace's reader should know. A repeat is ignored.
    virtual void warn(std::string_view message) = 0;
    virtual void end(const Outcome& outcome) = 0;

protected:
    TraceSink() = default;
    TraceSink(const TraceSink&) = default;
    TraceSink(TraceSink&&) = default;
    TraceSink& operator=(const TraceSink&) = default;
    TraceSink& operator=(TraceSink&&) = default;
};

} // namespace streamscope

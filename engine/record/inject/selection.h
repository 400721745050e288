#pragma once

#include "protocol/record_protocol.h"
#include "trace/trace_sink.h"

#include <map>
#include <mutex>

namespace streamscope {

/// The stretches of a run that the user chose to keep. Any thread may call it.
class Selection {
public:
    explicit Selection(const RecorderBrief& brief);

    /// A range of the chosen name begins or ends, by the machine's clock. They may nest and overlap.
    void open(Time time);
    void close(Time time);

    /// Whatever touches a stretch, and the work that was issued in one, however late it runs. A call must be
    /// asked about before its work. Times count from the program's start.
    bool keeps(const Span& span, SpanKind kind);
    bool keeps(Time time);

private:
    struct Stretch {
        Interval time;
        // Of its calls. A process counts them up.
        Correlation first = Correlation::None;
        Correlation last = Correlation::None;
    };

    Stretch* touching(Interval time);

    Duration m_origin;
    Interval m_limits;
    std::mutex m_mutex;
    int m_depth = 0;
    std::vector<Stretch> m_stretches;
    /// The last correlation of each stretch that has calls, by its first.
    std::map<Correlation, Correlation> m_issued;
};

/// Passes on what a Selection keeps.
class SelectedRecords final : public TraceSink {
public:
    SelectedRecords(Selection& selection, TraceSink& sink) : m_selection(selection), m_sink(sink) {}

    CatalogBuilder& catalog() override { return m_sink.catalog(); }
    void setInfo(const TraceInfo& info) override { m_sink.setInfo(info); }
    void add(const Span& span) override;
    void add(const MemoryChange& change) override;
    void add(const PoolState& state) override;
    void advance(Time now) override { m_sink.advance(now); }
    void lose(std::string_view reason, std::uint64_t count) override { m_sink.lose(reason, count); }
    void warn(std::string_view message) override { m_sink.warn(message); }
    void end(const Outcome& outcome) override { m_sink.end(outcome); }

private:
    Selection& m_selection;
    TraceSink& m_sink;
    /// Changes outside the selection, which go in with the next span so that the level stays right.
    std::map<DeviceId, Bytes> m_skippedMemory;
};

} // namespace streamscope

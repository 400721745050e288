#pragma once

#include "formats/native/chunks.h"
#include "formats/native/notice.h"
#include "trace/trace_builder.h"

#include <optional>

namespace streamscope {

namespace wire {
enum class Tag : std::uint8_t;
class Decoder;
} // namespace wire

/// Builds traces from a .sscope stream, whether a file or a worker's pipe delivers it.
class RecordReader {
public:
    /// `onTrace` gets each trace as it ends, or as it turns out to be cut.
    explicit RecordReader(std::function<void(TracePtr)> onTrace,
                          std::function<void(const Notice&)> onNotice = {});
    RecordReader(const RecordReader&) = delete;
    RecordReader& operator=(const RecordReader&) = delete;

    /// Throws InputError if this is not a .sscope stream that this version reads.
    void feed(std::string_view bytes) { m_chunks.feed(bytes); }
    /// No more will come. An open trace ends as `ending`.
    void finish(Ending ending = Ending::Cut);

    /// The trace that has begun and not ended, or null.
    TraceBuilder* openTrace() { return m_trace ? &m_trace->builder : nullptr; }

private:
    /// The writer's ids are looked up, not trusted: a damaged chunk may have held their definitions.
    struct OpenTrace {
        TraceBuilder builder;
        std::unordered_map<StringId, StringId> strings{{StringId::Empty, StringId::Empty}};
        std::unordered_map<LaneId, LaneId> lanes;
        std::unordered_map<DetailId, DetailId> details;
    };

    void readChunk(std::string_view records);
    void readRecord(wire::Tag tag, wire::Decoder& record);
    void readDetail(wire::Decoder& record);
    void readSpan(wire::Decoder& record);
    void noteDamage();
    OpenTrace& current();
    void close(const Outcome& outcome);

    std::function<void(TracePtr)> m_onTrace;
    std::function<void(const Notice&)> m_onNotice;
    ChunkReader m_chunks;
    std::optional<OpenTrace> m_trace;
    Span m_previous;
};

} // namespace streamscope

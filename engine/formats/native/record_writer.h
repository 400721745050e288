#pragma once

#include "formats/native/notice.h"
#include "trace/trace_sink.h"

#include <functional>

namespace streamscope {

namespace wire {
enum class Tag : std::uint8_t;
}

/// Turns records into a .sscope stream, for a file or a pipe alike. For one thread at a time.
class RecordWriter final : public TraceSink {
public:
    /// `output` gets the header at once, and from then on whole chunks.
    explicit RecordWriter(std::function<void(std::string_view)> output);

    /// Starts a trace, with an empty catalog. A worker's stream holds one for each pass.
    void begin(const TraceInfo& info);
    void notify(const Notice& notice);
    /// Sends what has gathered, if anything has.
    void flush();

    CatalogBuilder& catalog() override { return m_catalog; }
    void setInfo(const TraceInfo& info) override;
    void add(const Span& span) override;
    void add(const MemoryChange& change) override;
    void add(const PoolState& state) override;
    void advance(Time now) override;
    void lose(std::string_view reason, std::uint64_t count) override;
    void warn(std::string_view message) override;
    void end(const Outcome& outcome) override;

private:
    template <typename Record>
    void write(wire::Tag tag, const Record& record);
    void defineChangedLanes();
    void defineNewEntries();
    void sendChunk();

    std::function<void(std::string_view)> m_output;
    std::string m_records;
    std::string m_scratch;
    CatalogBuilder m_catalog;
    std::size_t m_definedStrings = 1;
    std::size_t m_definedDetails = 0;
    std::vector<Lane> m_definedLanes;
    Span m_previous;
};

} // namespace streamscope

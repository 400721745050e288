#pragma once

#include "formats/native/chunk_place.h"
#include "formats/native/chunks.h"
#include "formats/native/definition_copies.h"
#include "formats/native/notice.h"
#include "trace/trace_sink.h"

#include <functional>

namespace streamscope {

namespace wire {
enum class Tag : std::uint8_t;
}

/// Turns records into a .sscope stream. For one thread at a time.
class RecordWriter final : public TraceSink {
public:
    /// `output` gets the header at once, and from then on whole chunks. For a file, definitions are repeated,
    /// so that damage costs no more than its own chunks.
    explicit RecordWriter(std::function<void(std::string_view)> output, Medium medium = Medium::File);

    /// Starts a trace, with an empty catalog. A worker's stream holds one for each pass. `recordsInTrace`,
    /// where known, lets a reader count those that a file lacks at its end: see ChunkPlace.
    void begin(const TraceInfo& info, std::uint64_t recordsInTrace = 0);
    void notify(const Notice& notice);
    /// Sends what has gathered, if anything has.
    void flush();
    /// The place that follows the latest chunk, also while `output` is being given that chunk.
    ChunkPlace nextPlace() const { return {m_place.trace, m_place.number, m_place.recordsBefore}; }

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
    /// What is kept for the open trace alone.
    struct Copies {
        DefinitionCopies info;
        DefinitionCopies strings;
        DefinitionCopies lanes;
        DefinitionCopies details;
        Bytes sentSinceRepeat;
        Bytes lastRepeat;
    };

    template <typename Record>
    void write(wire::Tag tag, const Record& record);
    template <typename Record>
    void writeCounted(wire::Tag tag, const Record& record, std::uint64_t count = 1);
    void describe(wire::Tag tag, const TraceInfo& info);
    void define(StringId id);
    void define(LaneId id);
    void define(DetailId id);
    bool needsCopy(DefinitionCopies& copies, std::size_t id);
    void use(StringId id);
    void use(LaneId id);
    void use(DetailId id);
    void defineChangedLanes(std::size_t first);
    void repeatDefinitions();
    void closeFullChunk();
    void closeChunk();
    void sendChunk();
    void send(const std::string& piece);

    std::function<void(std::string_view)> m_output;
    Medium m_medium;
    std::string m_records;
    std::string m_scratch;
    CatalogBuilder m_catalog;
    std::optional<TraceInfo> m_info;
    std::vector<Lane> m_definedLanes;
    Copies m_copies;
    ChunkPlace m_place;
    bool m_isInTrace = false;
    Span m_previous;
};

/// One chunk that ends a file which was cut back to just before `place`.
std::string closingChunk(const ChunkPlace& place, const Loss& loss, const Outcome& outcome);

} // namespace streamscope

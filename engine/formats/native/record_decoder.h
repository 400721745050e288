#pragma once

#include "formats/native/chunk_order.h"
#include "formats/native/notice.h"
#include "trace/trace_sink.h"

#include <optional>
#include <unordered_map>

namespace streamscope {

namespace wire {
enum class Tag : std::uint8_t;
class Decoder;
} // namespace wire

/// Hands the records of a .sscope stream to sinks, one for each trace in it. It keeps none of a pipe's,
/// and a file's only from a damaged part on.
class RecordDecoder final : private ChunkOrder::Listener {
public:
    /// All but the first are optional.
    struct Listener {
        /// A trace begins. Returns where its records go.
        std::function<TraceSink&()> onBegin;
        /// Its sink has been told how it ended, and gets no more.
        std::function<void()> onEnd;
        std::function<void(const Notice&)> onNotice;
        /// May change a name or a call's site before the sink sees it.
        std::function<void(std::string&)> reviseText;
    };

    /// A file's trace ends only when the next begins or the file is finished, since a part may be out of
    /// order.
    explicit RecordDecoder(Listener listener, Medium medium = Medium::Pipe);
    ~RecordDecoder() override = default;
    RecordDecoder(const RecordDecoder&) = delete;
    RecordDecoder& operator=(const RecordDecoder&) = delete;

    /// Throws InputError if this is not a .sscope stream that this version reads.
    void feed(std::string_view bytes) { m_chunks.feed(bytes); }
    /// No more will come. An open trace ends as `ending`.
    void finish(Ending ending = Ending::Cut);

private:
    /// The writer's ids are looked up, not trusted: a damaged chunk may have held their definitions.
    template <typename Id>
    class IdMap {
    public:
        void define(Id written, Id own);
        Id find(Id written, Id otherwise) const;
        std::size_t size() const { return m_all.size(); }

    private:
        std::unordered_map<Id, Id> m_all;
        std::vector<Id> m_low; ///< Those from 0 up to the first gap again: every span looks up two.
    };

    struct OpenTrace {
        TraceSink* sink = nullptr;
        IdMap<StringId> strings;
        IdMap<LaneId> lanes;
        IdMap<DetailId> details;
        std::optional<Outcome> outcome;
        bool isDescribed = false;
        bool lacksDefinitions = false;
    };

    void readChunk(std::string_view records, bool hasPlace) override;
    void readDefinitions(const std::vector<std::string_view>& chunks) override;
    void lose(std::string_view reason, std::uint64_t count) override { current().sink->lose(reason, count); }
    void warn(std::string_view message) override { current().sink->warn(message); }
    void closeTrace() override { close(Ending::Cut); }
    bool hasEnded() const override { return !m_trace || m_trace->outcome; }

    void checkNumbering(wire::Tag tag, wire::Decoder record);
    void readRecord(wire::Tag tag, wire::Decoder& record);
    void readDetail(wire::Decoder& record);
    void readSpan(wire::Decoder record);
    OpenTrace& current();
    void close(Ending unlessEnded);

    Listener m_listener;
    Medium m_medium;
    ChunkOrder m_order;
    ChunkReader m_chunks;
    std::optional<OpenTrace> m_trace;
    Span m_previous;
};

} // namespace streamscope

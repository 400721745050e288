#pragma once

#include "base/descriptor.h"
#include "formats/native/record_writer.h"
#include "trace/trace_builder.h"

#include <deque>
#include <filesystem>

namespace streamscope {

/// A .sscope file that grows as its trace does, so that it opens whenever its writer is killed. On a full
/// disk it counts what it could not take, and gives up its last records to make room for saying so.
class TraceJournal final : public TraceSink {
public:
    /// Replaces the file. Throws InputError.
    explicit TraceJournal(std::filesystem::path path);

    void flush() { m_writer.flush(); }
    /// Why records were lost, for the user. Empty while all is well.
    const std::string& fault() const { return m_fault; }
    /// Its warnings, its losses and its fault, without reading the file back.
    std::vector<std::string> remarks() const;
    std::uint64_t gpuOperations() const { return m_gpuOperations; }

    CatalogBuilder& catalog() override { return m_writer.catalog(); }
    void setInfo(const TraceInfo& info) override { m_writer.setInfo(info); }
    void add(const Span& span) override;
    void add(const MemoryChange& change) override { m_writer.add(change); }
    void add(const PoolState& state) override { m_writer.add(state); }
    void advance(Time now) override { m_writer.advance(now); }
    void lose(std::string_view reason, std::uint64_t count) override;
    void warn(std::string_view message) override;
    void end(const Outcome& outcome) override;

private:
    struct Checkpoint {
        Bytes size;
        std::uint64_t spans = 0;
    };

    void store(std::string_view chunk);
    void closeAfterFault();

    std::filesystem::path m_path;
    Descriptor m_file;
    std::string m_fault;
    std::uint64_t m_spans = 0;
    std::uint64_t m_gpuOperations = 0;
    TraceBuilder m_remarks;
    /// The ends of the latest chunks. The first leaves room for a closing chunk.
    std::deque<Checkpoint> m_checkpoints{Checkpoint{}};
    RecordWriter m_writer;
};

} // namespace streamscope

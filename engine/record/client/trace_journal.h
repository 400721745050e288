#pragma once

#include "base/descriptor.h"
#include "formats/native/record_writer.h"
#include "trace/trace_builder.h"

#include <deque>
#include <filesystem>

namespace streamscope {

/// A .sscope file that grows as its trace does, so that it opens whenever its writer is killed. An earlier
/// recording stays until this one has GPU work. On a full disk it counts what it could not take, and gives up
/// its last records to make room for saying so. No fault is thrown, since the program must run on.
class TraceJournal final : public TraceSink {
public:
    /// `onRemark` gets each warning, and the fault, as it arises.
    TraceJournal(std::filesystem::path path, std::function<void(std::string_view)> onRemark);

    /// Throws InputError if another journal is writing the file.
    static void checkIsFree(const std::filesystem::path& path);

    void flush();
    /// Why the file lacks some or all of the trace, for the user. Empty while all is well.
    const std::string& fault() const { return m_fault; }
    /// Its warnings and its losses, without reading the file back.
    std::vector<std::string> remarks() const;
    /// These two tell what has reached the file.
    bool wroteFile() const { return m_checkpoints.back().size > Bytes{} && !m_heldBack; }
    std::uint64_t gpuOperations() const { return wroteFile() ? m_checkpoints.back().gpuOperations : 0; }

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
    /// A file of this size holds exactly so much.
    struct Checkpoint {
        Bytes size;
        std::uint64_t spans = 0;
        std::uint64_t gpuOperations = 0;
        ChunkPlace next;
    };

    void store(std::string_view chunk);
    void replaceEarlierFile();
    void fail(std::string fault);
    void closeAfterFault();

    std::filesystem::path m_path;
    std::function<void(std::string_view)> m_onRemark;
    Descriptor m_file;
    /// The whole stream, while the earlier file stays.
    std::optional<std::string> m_heldBack;
    std::uint64_t m_tooEarly = 0;
    std::string m_fault;
    bool m_hasEnded = false;
    Checkpoint m_taken;
    TraceBuilder m_remarks;
    /// The latest. The first leaves room for a closing chunk.
    std::deque<Checkpoint> m_checkpoints{Checkpoint{}};
    RecordWriter m_writer;
};

} // namespace streamscope

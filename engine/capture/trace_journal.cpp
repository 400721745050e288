#include "capture/trace_journal.h"

#include "base/files.h"
#include "trace/statistics.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace streamscope {
namespace {

constexpr Bytes roomForClosing = kibibyte;

Descriptor create(const std::filesystem::path& path)
{
    Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666)};
    if (!file)
        throw InputError(fmt::format("cannot write {}: {}", path.string(), lastSystemError()));
    return file;
}

} // namespace

TraceJournal::TraceJournal(std::filesystem::path path)
    : m_path(std::move(path)),
      m_file(create(m_path)),
      m_writer([this](std::string_view chunk) { store(chunk); })
{
}

void TraceJournal::add(const Span& span)
{
    if (span.certainty == Certainty::Exact) // The others are replaced.
        ++m_spans;
    if (isGpuWork(catalog().detail(span.detail).kind))
        ++m_gpuOperations;
    if (m_fault.empty())
        m_writer.add(span);
}

void TraceJournal::lose(std::string_view reason, std::uint64_t count)
{
    m_remarks.lose(reason, count);
    m_writer.lose(reason, count);
}

void TraceJournal::warn(std::string_view message)
{
    m_remarks.warn(message);
    m_writer.warn(message);
}

std::vector<std::string> TraceJournal::remarks() const
{
    std::vector<std::string> remarks = caveatsOf(*m_remarks.snapshot());
    if (!m_fault.empty())
        remarks.push_back(m_fault);
    return remarks;
}

void TraceJournal::store(std::string_view chunk)
{
    if (!m_fault.empty())
        return;
    if (!m_file.write(chunk)) {
        m_fault = fmt::format("cannot write {}: {}", m_path.string(), lastSystemError());
        return;
    }
    const Bytes size = m_checkpoints.back().size + bytesOf(chunk.size());
    m_checkpoints.push_back({size, m_spans});
    while (m_checkpoints.size() > 1 &&
           (m_checkpoints[0].size == Bytes{} || size - m_checkpoints[1].size >= roomForClosing))
        m_checkpoints.pop_front();
}

void TraceJournal::end(const Outcome& outcome)
{
    m_writer.end(outcome);
    if (!m_fault.empty())
        closeAfterFault();
}

void TraceJournal::closeAfterFault()
{
    const Checkpoint kept = m_checkpoints.front();
    m_fault += fmt::format("; {} lost", counted(m_spans - kept.spans, "record was", "records were"));
    std::string closing;
    RecordWriter writer{[&](std::string_view bytes) { closing = bytes; }};
    writer.lose("the disk had no room for them", m_spans - kept.spans);
    writer.end({.ending = Ending::Cut});
    if (kept.size > Bytes{} && ::ftruncate(m_file.number(), kept.size.count()) == 0)
        m_file.write(closing);
}

} // namespace streamscope

#include "record/client/trace_journal.h"

#include "base/files.h"
#include "formats/output_rule.h"
#include "trace/statistics.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

constexpr Bytes roomForClosing = kibibyte;
/// Some ten million calls and ranges before the first GPU work.
constexpr Bytes mostHeldBack = mebibyte * 64;
constexpr std::string_view tooEarly = "too many came before the first GPU work";

std::string cannotWrite(const fs::path& path)
{
    return fmt::format("cannot write {}: {}", path.string(), lastSystemError());
}

bool isRegular(const fs::path& path)
{
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

/// Throws InputError.
Descriptor openAlone(const fs::path& path)
{
    Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
    if (!file)
        throw InputError(cannotWrite(path));
    if (isRegular(path) && ::flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw InputError(fmt::format("another recording is writing {}; give each its own file, as %r in the "
                                     "name does for ranks",
                                     path.string()));
    return file;
}

} // namespace

TraceJournal::TraceJournal(fs::path path, std::function<void(std::string_view)> onRemark)
    : m_path(std::move(path)),
      m_onRemark(std::move(onRemark)),
      m_writer([this](std::string_view chunk) { store(chunk); })
{
}

void TraceJournal::checkIsFree(const fs::path& path)
{
    if (isRegular(path))
        openAlone(path);
}

void TraceJournal::add(const Span& span)
{
    const bool isWork = isGpuWork(catalog().detail(span.detail).kind);
    if (m_heldBack && m_fault.empty() && !isWork && m_taken.size > mostHeldBack) {
        m_remarks.lose(tooEarly, 1);
        ++m_tooEarly;
        return;
    }
    m_taken.spans += span.certainty == Certainty::Exact ? 1 : 0; // The others are replaced.
    m_taken.gpuOperations += isWork ? 1 : 0;
    if (!m_fault.empty())
        return;
    m_writer.add(span);
    if (m_taken.size != m_checkpoints.back().size)
        flush();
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
    m_onRemark(message);
}

std::vector<std::string> TraceJournal::remarks() const
{
    return caveatsOf(*m_remarks.snapshot());
}

void TraceJournal::flush()
{
    m_writer.flush();
    if (m_heldBack && m_taken.gpuOperations > 0)
        replaceEarlierFile();
    if (!m_fault.empty() || m_taken.size == m_checkpoints.back().size)
        return;
    m_taken.next = m_writer.nextPlace();
    m_checkpoints.push_back(m_taken);
    while (m_checkpoints.size() > 1 &&
           (m_checkpoints[0].size == Bytes{} || m_taken.size - m_checkpoints[1].size >= roomForClosing))
        m_checkpoints.pop_front();
}

void TraceJournal::store(std::string_view chunk)
try {
    if (!m_fault.empty() || m_hasEnded)
        return;
    if (!m_file) {
        m_file = openAlone(m_path);
        if (::lseek(m_file.number(), 0, SEEK_END) > 0)
            m_heldBack.emplace();
    }
    if (m_heldBack)
        *m_heldBack += chunk;
    else if (!m_file.write(chunk))
        throw InputError(cannotWrite(m_path));
    m_taken.size += bytesOf(chunk.size());
} catch (const InputError& error) {
    fail(error.what());
}

void TraceJournal::replaceEarlierFile()
try {
    if (!m_fault.empty())
        return;
    if (m_taken.gpuOperations == 0)
        checkRecordingGivesWay(m_path, *m_remarks.snapshot());
    writeFile(m_path, *m_heldBack);
    m_file = openAlone(m_path);
    m_heldBack.reset();
} catch (const InputError& error) {
    fail(error.what());
}

void TraceJournal::fail(std::string fault)
{
    m_fault = std::move(fault);
    if (!m_hasEnded)
        m_onRemark(m_fault);
}

void TraceJournal::end(const Outcome& outcome)
{
    if (m_hasEnded)
        return;
    m_writer.lose(tooEarly, m_tooEarly);
    m_writer.end(outcome);
    m_hasEnded = true;
    if (m_heldBack)
        replaceEarlierFile();
    // A network file system reports a full disk only now.
    if (m_fault.empty() && isRegular(m_path) && ::fsync(m_file.number()) != 0)
        fail(cannotWrite(m_path));
    flush();
    if (!m_fault.empty() && m_file && !m_heldBack)
        closeAfterFault();
    m_file.close();
}

void TraceJournal::closeAfterFault()
{
    const Checkpoint kept = m_checkpoints.front();
    m_checkpoints = {kept};
    m_fault += fmt::format("; {} lost", counted(m_taken.spans - kept.spans, "record was", "records were"));
    if (::ftruncate(m_file.number(), kept.size.count()) == 0 && kept.size > Bytes{})
        m_file.write(closingChunk(kept.next, {"the disk had no room for them", m_taken.spans - kept.spans},
                                  {.ending = Ending::Cut}));
}

} // namespace streamscope

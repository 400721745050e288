#include "base/files.h"

#include "base/errors.h"
#include "base/quantities.h"

#include <fmt/format.h>

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

namespace streamscope {

namespace fs = std::filesystem;

std::string lastSystemError()
{
    return std::generic_category().message(errno);
}

InputFile::InputFile(fs::path path) : m_path(std::move(path)), m_buffer((kibibyte * 256).size(), '\0')
{
    m_file.reset(std::fopen(m_path.c_str(), "rbe"));
    if (!m_file)
        throw InputError(fmt::format("cannot open {}: {}", m_path.string(), lastSystemError()));
}

std::string_view InputFile::read()
{
    const std::size_t count = std::fread(m_buffer.data(), 1, m_buffer.size(), m_file.get());
    if (std::ferror(m_file.get()) != 0)
        throw InputError(fmt::format("cannot read {}: {}", m_path.string(), lastSystemError()));
    return {m_buffer.data(), count};
}

std::string readFile(const fs::path& path, Bytes limit)
{
    InputFile file{path};
    std::string content;
    for (std::string_view piece = file.read(); !piece.empty(); piece = file.read()) {
        content += piece;
        if (content.size() > limit.size())
            throw InputError(fmt::format("{} is larger than {}, the limit for this kind of file",
                                         path.string(), formatBytes(limit)));
    }
    return content;
}

OutputFile::OutputFile(fs::path path) : m_path(std::move(path)), m_target(m_path)
{
    static std::atomic<unsigned> drafts{0};
    std::error_code ignored; // Whatever is wrong with the path, opening it reports.
    const fs::file_status existing = fs::status(m_path, ignored);
    if (fs::is_regular_file(existing)) {
        if (::access(m_path.c_str(), W_OK) != 0)
            fail();
        m_target = fs::canonical(m_path, ignored); // Replace what a link points to, not the link.
    }
    if (fs::is_regular_file(existing) || !fs::exists(existing))
        m_draft = m_target.parent_path() / fmt::format(".streamscope-{}-{}.part", ::getpid(), drafts++);
    m_file.reset(std::fopen((m_draft.empty() ? m_target : m_draft).c_str(), "wbe"));
    if (!m_file)
        fail();
    if (fs::is_regular_file(existing))
        fs::permissions(m_draft, existing.permissions(), ignored);
}

OutputFile::~OutputFile()
{
    std::error_code ignored;
    if (!m_draft.empty())
        fs::remove(m_draft, ignored);
}

void OutputFile::write(std::string_view bytes)
{
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), m_file.get()) != bytes.size())
        fail();
}

void OutputFile::commit()
{
    if (std::fflush(m_file.get()) != 0)
        fail();
    if (m_draft.empty())
        return;
    if (::fsync(::fileno(m_file.get())) != 0 || std::rename(m_draft.c_str(), m_target.c_str()) != 0)
        fail();
    m_draft.clear();
}

void OutputFile::fail() const
{
    throw InputError(fmt::format("cannot write {}: {}", m_path.string(), lastSystemError()));
}

void writeFile(const fs::path& path, std::string_view bytes)
{
    OutputFile file{path};
    file.write(bytes);
    file.commit();
}

} // namespace streamscope

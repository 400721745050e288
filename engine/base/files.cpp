#include "base/files.h"

#include "base/errors.h"
#include "base/quantities.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

namespace streamscope {

namespace fs = std::filesystem;

namespace {

/// Random, because processes in different containers share folders and process ids.
fs::path draftNameBeside(const fs::path& target)
{
    std::random_device random;
    return target.parent_path() / fmt::format(".streamscope-{:08x}{:08x}.part", random(), random());
}

/// Where the file system allows, the draft has no name yet, so no signal or crash can leave it behind.
std::FILE* openDraft(const fs::path& draft)
{
    constexpr mode_t readAndWrite = 0666;
    const fs::path folder = draft.has_parent_path() ? draft.parent_path() : ".";
    const int unnamed = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, readAndWrite);
    if (unnamed < 0)
        return std::fopen(draft.c_str(), "wbxe");
    std::FILE* const file = ::fdopen(unnamed, "wb");
    if (file == nullptr)
        ::close(unnamed);
    return file;
}

/// Gives a draft its name, unless it has that already. False after a failure, whose cause is in errno.
bool nameDraft(int descriptor, const fs::path& draft)
{
    if (::access(draft.c_str(), F_OK) == 0)
        return true;
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor);
    return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

} // namespace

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
    std::error_code ignored; // Whatever is wrong with the path, opening it reports.
    const fs::file_status existing = fs::status(m_path, ignored);
    if (fs::is_regular_file(existing)) {
        if (::access(m_path.c_str(), W_OK) != 0)
            fail();
        m_target = fs::canonical(m_path, ignored); // Replace what a link points to, not the link.
    }
    if (fs::is_regular_file(existing) || !fs::exists(existing))
        m_draft = draftNameBeside(m_target);
    m_file.reset(m_draft.empty() ? std::fopen(m_target.c_str(), "wbe") : openDraft(m_draft));
    if (!m_file)
        fail();
    if (fs::is_regular_file(existing))
        ::fchmod(::fileno(m_file.get()), static_cast<mode_t>(existing.permissions()));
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
    const int descriptor = ::fileno(m_file.get());
    if (::fsync(descriptor) != 0 || !nameDraft(descriptor, m_draft) ||
        std::rename(m_draft.c_str(), m_target.c_str()) != 0)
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

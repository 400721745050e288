#include "base/temporary_folder.h"

#include "base/errors.h"
#include "base/files.h"

#include <fmt/format.h>

#include <cstdlib>

#include <fcntl.h>
#include <sys/file.h>

namespace streamscope {
namespace {

constexpr std::string_view namePrefix = "streamscope-unpacked.";

/// Closed where another holds it.
Descriptor lockOn(const std::filesystem::path& folder)
{
    Descriptor lock{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    return ::flock(lock.number(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor{};
}

} // namespace

TemporaryFolder::TemporaryFolder()
{
    std::error_code unusable;
    const std::filesystem::path chosen = std::filesystem::temp_directory_path(unusable);
    const std::filesystem::path parent = unusable ? "/tmp" : chosen;
    for (const auto& entry : std::filesystem::directory_iterator{parent, unusable}) {
        // An empty one may be about to be locked.
        if (entry.path().filename().string().starts_with(namePrefix) && !is_empty(entry, unusable) &&
            lockOn(entry))
            remove_all(entry, unusable);
    }
    std::string pattern = parent / fmt::format("{}XXXXXX", namePrefix);
    if (::mkdtemp(pattern.data()) == nullptr)
        throw InputError(fmt::format("cannot make a temporary folder in {}: {}; set TMPDIR to another place",
                                     parent.string(), lastSystemError()));
    m_path = pattern;
    m_lock = lockOn(m_path);
}

TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    std::filesystem::remove_all(m_path, ignored);
}

} // namespace streamscope

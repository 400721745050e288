#include "base/temporary_folder.h"

#include "base/errors.h"
#include "base/files.h"

#include <fmt/format.h>

#include <cstdlib>

namespace streamscope {

TemporaryFolder::TemporaryFolder()
{
    std::error_code unusable;
    const std::filesystem::path chosen = std::filesystem::temp_directory_path(unusable);
    const std::filesystem::path parent = unusable ? "/tmp" : chosen;
    std::string pattern = parent / "streamscope-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr)
        throw InputError(fmt::format("cannot make a temporary folder in {}: {}; set TMPDIR to another place",
                                     parent.string(), lastSystemError()));
    m_path = pattern;
}

TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    std::filesystem::remove_all(m_path, ignored);
}

} // namespace streamscope

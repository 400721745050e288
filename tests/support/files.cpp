#include "support/files.h"

#include "base/errors.h"
#include "base/files.h"

#include <cstdlib>

namespace streamscope::test {

std::filesystem::path sourcePath(std::string_view relative)
{
    return std::filesystem::path{STREAMSCOPE_SOURCE_DIR} / relative;
}

ScratchFolder::ScratchFolder()
{
    std::string pattern = std::filesystem::temp_directory_path() / "streamscope test XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr)
        throw Error("cannot make a scratch folder: " + lastSystemError());
    m_path = pattern;
}

ScratchFolder::~ScratchFolder()
{
    std::error_code ignored;
    std::filesystem::remove_all(m_path, ignored);
}

std::filesystem::path ScratchFolder::write(std::string_view name, std::string_view content) const
{
    writeFile(m_path / name, content);
    return m_path / name;
}

} // namespace streamscope::test

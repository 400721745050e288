#pragma once

#include <filesystem>
#include <string_view>

namespace streamscope::test {

/// A file of the project, such as "tests/fixtures/format-1.sscope".
std::filesystem::path sourcePath(std::string_view relative);

/// A fresh folder, with a space in its name, that goes when the test ends.
class ScratchFolder {
public:
    ScratchFolder();
    ~ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    const std::filesystem::path& path() const { return m_path; }
    std::filesystem::path operator/(std::string_view name) const { return m_path / name; }
    std::filesystem::path write(std::string_view name, std::string_view content) const;

private:
    std::filesystem::path m_path;
};

} // namespace streamscope::test

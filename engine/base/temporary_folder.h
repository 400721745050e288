#pragma once

#include "base/descriptor.h"

#include <filesystem>

namespace streamscope {

/// A folder under TMPDIR that only this user can read. It goes with this object. One whose process
/// was killed goes when the next is made.
class TemporaryFolder {
public:
    /// Throws InputError.
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::filesystem::path& path() const { return m_path; }
    std::filesystem::path operator/(std::string_view name) const { return m_path / name; }

private:
    std::filesystem::path m_path;
    Descriptor m_lock;
};

} // namespace streamscope

#pragma once

#include "base/child_process.h"
#include "base/descriptor.h"

#include <filesystem>

namespace streamscope {

/// A folder under TMPDIR that only this user can read. It goes with this object, or with this process if a
/// signal or a crash ends that first.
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
    Channel m_lifeline = makePipe();
    std::optional<ChildProcess> m_sweeper;
};

} // namespace streamscope

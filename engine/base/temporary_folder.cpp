#include "base/temporary_folder.h"

#include "base/files.h"

#include <fmt/format.h>

#include <unistd.h>

#include <cstdlib>

namespace streamscope {
namespace {

/// No handler sees SIGKILL, and SQLite and nsys need files that have names. So a shell waits for the end of a
/// pipe that only this process can write to, outside the process group that Ctrl-C reaches.
constexpr const char* sweeperScript = R"(trap '' HUP INT QUIT TERM; read -r _; command -p rm -rf -- "$1")";

} // namespace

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
    try {
        m_sweeper.emplace(ProcessSpec{.words = {"/bin/sh", "-c", sweeperScript, "streamscope", pattern},
                                      .streams = {m_lifeline.reading.number(), STDOUT_FILENO, STDERR_FILENO},
                                      .ownGroup = true});
    } catch (const InputError&) {
        m_lifeline = {}; // Without a shell the folder still serves, and the destructor removes it.
    }
}

TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    std::filesystem::remove_all(m_path, ignored);
}

} // namespace streamscope

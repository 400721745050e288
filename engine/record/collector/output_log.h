#pragma once

#include "base/descriptor.h"
#include "base/process_id.h"

#include <filesystem>

namespace streamscope {

/// What a program prints once nobody watches it, in a file that only its user can read. The file is made when
/// there is something to write. What cannot be written is dropped, so that the program never waits.
class OutputLog {
public:
    /// At this size the file moves to NAME.old, in place of the one before, and begins again.
    static constexpr Bytes largest = mebibyte * 64;

    /// In the user's cache folder.
    static std::filesystem::path pathFor(const std::filesystem::path& program, ProcessId process);
    explicit OutputLog(std::filesystem::path path) : m_path(std::move(path)) {}

    void write(std::string_view text);

private:
    std::filesystem::path m_path;
    Descriptor m_file;
    Bytes m_size;
};

} // namespace streamscope

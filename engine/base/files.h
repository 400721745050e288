#pragma once

#include "base/units.h"

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

// File access whose every failure is an InputError that names the file and the cause.
namespace streamscope {

struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
};

class InputFile {
public:
    explicit InputFile(std::filesystem::path path);

    /// The next piece of the file, valid until the next call. Empty at the end.
    std::string_view read();
    const std::filesystem::path& path() const { return m_path; }

private:
    std::filesystem::path m_path;
    std::unique_ptr<std::FILE, FileCloser> m_file;
    std::string m_buffer;
};

/// The whole of a small file. One larger than `limit` is refused.
std::string readFile(const std::filesystem::path& path, Bytes limit);

/// Writes beside the target and renames on commit(), so a failure leaves an earlier file as it was.
/// A target that is a device or a pipe is written in place.
class OutputFile {
public:
    explicit OutputFile(std::filesystem::path path);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    void write(std::string_view bytes);
    void commit();

private:
    [[noreturn]] void fail() const;

    std::filesystem::path m_path;
    std::filesystem::path m_target;
    std::filesystem::path m_draft;
    std::unique_ptr<std::FILE, FileCloser> m_file;
};

void writeFile(const std::filesystem::path& path, std::string_view bytes);

/// What the operating system says of `errno`.
std::string lastSystemError();

} // namespace streamscope

#pragma once

#include "trace/trace.h"

#include <filesystem>
#include <functional>

// A whole .sscope file, damaged or not.
namespace streamscope {

/// Whether a file that begins with `head` is one, even with a damaged header.
bool isNative(std::string_view head, const std::filesystem::path& name);
/// For a file that nothing else claims: whether it could be one that has lost its beginning.
bool mayBeNative(std::string_view head, const std::filesystem::path& name);

/// The file's last trace. `read` fills a buffer, and returns 0 at the end. `size` is the file's, where
/// known. Throws InputError.
TracePtr readNativeFile(const std::function<std::size_t(std::span<char>)>& read, Bytes size = {});

void writeNativeFile(const Trace& trace, std::function<void(std::string_view)> output);

} // namespace streamscope

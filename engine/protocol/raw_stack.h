#pragma once

#include <string_view>

// A stack as a recorded program reports it, in SpanDetail::site: the prefix, then a line for each frame,
// innermost first, with the hexadecimal address of the call within its file, a space and that file's path.
// Symbols are looked up later and in another process, where they cost the program nothing.
// For a call from Python it is in SpanDetail::arguments, where an empty line and SourceStack::text() follow
// it.
namespace streamscope {

inline constexpr std::string_view rawStackPrefix = "stack\n";

} // namespace streamscope

#pragma once

#include "trace/trace.h"

#include <filesystem>

// Results go to standard output; progress and warnings go to standard error.
namespace streamscope::cli {

/// Throws InputError if it cannot be written, as on a full disk.
void printResult(std::string_view text);
/// One line, headed by the program's name. Control characters cannot reach the terminal through it.
void printMessage(std::string_view text);
void printWarning(std::string_view text);
/// A launcher's own words, as they are.
void printChatter(std::string_view text);
void printCaveats(const Trace& trace);

/// From now on, Ctrl-C and SIGTERM make interrupted() true instead of ending the program.
void catchInterrupts();
bool interrupted();

} // namespace streamscope::cli

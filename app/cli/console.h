#pragma once

#include "trace/trace.h"

#include <filesystem>
#include <map>

// Results go to standard output; progress and warnings go to standard error. No control character
// but a line's end reaches a terminal through these.
namespace streamscope::cli {

/// Throws InputError if it cannot be written, as on a full disk.
void printResult(std::string_view text);
/// One line, headed by the program's name, whatever `text` holds.
void printMessage(std::string_view text);
void printWarning(std::string_view text);
/// A launcher's own words, in its own lines.
void printChatter(std::string_view text);
void printCaveats(const Trace& trace);

/// From now on, Ctrl-C and SIGTERM make interrupted() true instead of ending the program.
void catchInterrupts();
bool interrupted();
/// Ends the program by the signal that came, if one did, so that a shell's loop stops too.
void endByInterrupt();

/// While it lives, SIGINT, SIGTERM and SIGHUP only set interrupted(). They end the process when it goes.
class DeferredInterrupts {
public:
    DeferredInterrupts();
    ~DeferredInterrupts();
    DeferredInterrupts(const DeferredInterrupts&) = delete;
    DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;

private:
    std::map<int, void (*)(int)> m_earlier;
};

} // namespace streamscope::cli

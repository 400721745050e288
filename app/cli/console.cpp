#include "cli/console.h"

#include "base/files.h"
#include "trace/statistics.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>

namespace streamscope::cli {
namespace {

std::atomic<bool> signalled = false;

void noteSignal(int /*number*/)
{
    signalled = true;
}

bool write(std::FILE* stream, std::string_view text)
{
    return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

} // namespace

void printResult(std::string_view text)
{
    if (!write(stdout, text))
        throw InputError("cannot write to standard output: " + lastSystemError());
}

void printMessage(std::string_view text)
{
    std::string line = "streamscope: " + std::string{text};
    std::ranges::replace_if(line, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, ' ');
    write(stderr, line + "\n");
}

void printWarning(std::string_view text)
{
    printMessage("warning: " + std::string{text});
}

void printChatter(std::string_view text)
{
    write(stderr, text);
}

void printCaveats(const Trace& trace)
{
    for (const std::string& caveat : caveatsOf(trace))
        printWarning(caveat);
}

void catchInterrupts()
{
    std::signal(SIGINT, noteSignal);
    std::signal(SIGTERM, noteSignal);
}

bool interrupted()
{
    return signalled;
}

} // namespace streamscope::cli

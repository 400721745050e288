#include "cli/console.h"

#include "base/files.h"
#include "trace/statistics.h"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <cstdio>

namespace streamscope::cli {
namespace {

std::atomic<int> caughtSignal = 0;

void noteSignal(int number)
{
    caughtSignal = number;
}

/// Writes what a terminal would obey as JSON does, so that a JSON document keeps its values.
std::string withControlsEscaped(std::string_view text)
{
    std::string result;
    for (const char c : validUtf8(text)) {
        const auto byte = static_cast<unsigned char>(c);
        const bool isUpperControl = result.ends_with('\xC2') && byte < 0xA0; // U+0080 to U+009F
        if (isUpperControl)
            result.pop_back();
        if (isUpperControl || byte == 0x7F || (byte < ' ' && c != '\n'))
            result += fmt::format("\\u{:04X}", byte);
        else
            result += c;
    }
    return result;
}

bool write(std::FILE* stream, std::string_view text)
{
    return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

} // namespace

void printResult(std::string_view text)
{
    if (!write(stdout, withControlsEscaped(text)))
        throw InputError("cannot write to standard output: " + lastSystemError());
}

void printMessage(std::string_view text)
{
    write(stderr, "streamscope: " + terminalSafe(text) + "\n");
}

void printWarning(std::string_view text)
{
    printMessage("warning: " + std::string{text});
}

void printChatter(std::string_view text)
{
    std::string lines{text};
    std::erase(lines, '\r'); // ssh ends its lines with both.
    write(stderr, withControlsEscaped(lines));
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
    return caughtSignal != 0;
}

void endByInterrupt()
{
    if (const int number = caughtSignal; number != 0) {
        std::signal(number, SIG_DFL);
        std::raise(number);
    }
}

DeferredInterrupts::DeferredInterrupts()
{
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        m_earlier[number] = std::signal(number, noteSignal);
        if (m_earlier[number] == SIG_IGN) // As under nohup.
            std::signal(number, SIG_IGN);
    }
}

DeferredInterrupts::~DeferredInterrupts()
{
    for (const auto& [number, handler] : m_earlier)
        std::signal(number, handler);
    endByInterrupt();
}

} // namespace streamscope::cli

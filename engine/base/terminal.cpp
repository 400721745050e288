#include "base/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace streamscope {

ProgressLine::~ProgressLine()
{
    if (m_isShown)
        std::fputs("\r\x1B[K", stderr);
}

void ProgressLine::show(double fraction)
{
    const Time now = monotonicNow();
    if (now < m_due || ::isatty(STDERR_FILENO) == 0)
        return;
    m_due = now + std::chrono::milliseconds{100};
    m_isShown = true;
    std::fputs(fmt::format("\r{} {:.0f}%", m_activity, 100 * fraction).c_str(), stderr);
}

int redirectedInput()
{
    return ::isatty(STDIN_FILENO) == 0 && errno != EBADF ? STDIN_FILENO : -1;
}

} // namespace streamscope

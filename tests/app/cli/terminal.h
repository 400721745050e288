#pragma once

#include "base/child_process.h"
#include "base/descriptor.h"
#include "base/text.h"

#include <fcntl.h>

#include <cstdlib>
#include <filesystem>

namespace streamscope::test {

/// A shell command in the foreground of a terminal of its own.
class Terminal {
public:
    Terminal(const std::string& command, const std::filesystem::path& folder)
    {
        ::grantpt(m_keyboard.number());
        ::unlockpt(m_keyboard.number());
        const Descriptor screen{::open(::ptsname(m_keyboard.number()), O_RDWR | O_NOCTTY | O_CLOEXEC)};
        m_process.emplace(ProcessSpec{.words = {"setsid", "--ctty", "--wait", "env", "--default-signal=INT",
                                                "sh", "-c", "exec " + command},
                                      .folder = folder,
                                      .streams = {screen.number(), screen.number(), screen.number()}});
    }

    void type(std::string_view keys) const { m_keyboard.write(keys); }
    void await(std::string_view text)
    {
        while (!contains(shown, text)) {
            if (!readMore())
                throw Error("the terminal never showed '" + std::string{text} + "': " + shown);
        }
    }
    /// Waits for the command's end.
    int status()
    {
        while (readMore()) {
        }
        return m_process->waitFor(std::chrono::seconds{5}).value_or(ExitStatus{-1}).shellStatus();
    }

    std::string shown;

private:
    bool readMore()
    {
        std::array watches{Watch{m_keyboard.number()}};
        waitFor(watches, std::chrono::seconds{30});
        const std::string more = watches[0].ready ? m_keyboard.read() : "";
        shown += more;
        return !more.empty();
    }

    Descriptor m_keyboard{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
    std::optional<ChildProcess> m_process;
};

} // namespace streamscope::test

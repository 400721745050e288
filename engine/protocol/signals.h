#pragma once

#include "base/descriptor.h"

#include <array>
#include <csignal>
#include <vector>

namespace streamscope {

/// What people and schedulers send to a program to tell it something.
inline constexpr std::array relayedSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/// Keeps signals from the calling thread. Unlike ignoring them, this does not reach a ChildProcess.
void blockSignals(std::span<const int> numbers);

/// While it lives, the relayed signals are noted instead of ending this process. One at a time.
class SignalRelay {
public:
    struct Caught {
        int number = 0;
        bool fromTerminal = false; ///< Then the whole foreground process group has had it.
    };

    explicit SignalRelay(const Doorbell& doorbell);
    ~SignalRelay();
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;

    std::vector<Caught> take();

private:
    std::array<struct sigaction, relayedSignals.size()> m_earlier{};
};

} // namespace streamscope

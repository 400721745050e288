#pragma once

#include "base/child_process.h"
#include "base/descriptor.h"
#include "protocol/helper_programs.h"
#include "protocol/launcher.h"
#include "protocol/terminal_loan.h"

#include <functional>

namespace streamscope {

/// Set when a launcher may start `streamscope` to ask for a password, with the question as its one argument.
inline constexpr const char* promptVariable = "STREAMSCOPE_ANSWERS_PROMPT";

/// One of Streamscope's helper programs, here or behind a launcher, with commands going in and a .sscope
/// stream coming out. It uses nothing but the process's own three streams. For one thread at a time.
class Link {
public:
    struct Listener {
        std::function<void(std::string_view)> onStream;
        /// Login banners, a queue's progress, error messages: text that is not part of the stream.
        std::function<void(std::string_view)> onChatter;
    };

    /// Throws GpuError if the helper or the launcher cannot be started. It inherits `lent`.
    Link(const Launcher& launcher, std::string_view program, std::vector<std::string> arguments,
         Listener listener, std::vector<int> lent = {});

    ~Link();
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;

    /// Never blocks.
    void send(std::string_view bytes);
    /// Moves bytes both ways, waiting up to `timeout` for some, or for the doorbell. False once it has
    /// closed. Throws InputError if the launcher has started several copies.
    bool pump(Duration timeout, const Doorbell* doorbell = nullptr);

    /// Whether the stream has begun. Until then a launcher may be asking for a password or waiting in a
    /// queue.
    bool hasAnswered() const { return m_answered; }
    Duration silence() const { return monotonicNow() - m_lastHeard; }
    /// Once it has closed: how it ended and its last words, for the user.
    std::string whyClosed();
    /// Closes it, and leaves the helper and its launcher to end by themselves. Otherwise they are killed with
    /// this object.
    void letGo();

private:
    void receive(std::string_view bytes);
    void refuseCopies() const;
    void noteChatter(std::string_view text);

    Launcher m_launcher;
    std::string m_program;
    Listener m_listener;
    Descriptor m_input;
    Descriptor m_output;
    Descriptor m_errors;
    std::optional<ChildProcess> m_process;
    std::optional<TerminalLoan> m_terminal;
    bool m_isLetGo = false;
    std::string m_outgoing;
    std::string m_heldBack; ///< The far side's shell would swallow what came right behind its script.
    std::string m_preamble;
    std::string m_lastWords;
    bool m_answered = false;
    Time m_lastHeard = monotonicNow();
};

} // namespace streamscope

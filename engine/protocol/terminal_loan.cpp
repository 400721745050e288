#include "protocol/terminal_loan.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace streamscope {

TerminalLoan::TerminalLoan(const ChildProcess& borrower)
    : m_terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC)), m_borrower(static_cast<int>(borrower.id()))
{
    if (::tcgetpgrp(m_terminal.number()) == ::getpgrp() && ::tcsetpgrp(m_terminal.number(), m_borrower) == 0)
        borrower.signal(SIGCONT);
}

TerminalLoan::~TerminalLoan()
{
    if (::tcgetpgrp(m_terminal.number()) != m_borrower)
        return;
    // Taking it back from the background would otherwise stop us.
    sigset_t stopping;
    sigset_t earlier;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stopping, &earlier);
    ::tcsetpgrp(m_terminal.number(), ::getpgrp());
    pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

} // namespace streamscope

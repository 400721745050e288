#pragma once

#include "base/child_process.h"
#include "base/descriptor.h"

namespace streamscope {

/// Puts a stopped child's process group in the terminal's foreground and lets it go on, as a shell does, so
/// that it can ask for a password. It does nothing unless we are in the foreground ourselves.
class TerminalLoan {
public:
    explicit TerminalLoan(const ChildProcess& borrower);
    ~TerminalLoan();
    TerminalLoan(const TerminalLoan&) = delete;
    TerminalLoan& operator=(const TerminalLoan&) = delete;

private:
    Descriptor m_terminal;
    int m_borrower;
};

} // namespace streamscope

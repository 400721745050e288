#include "protocol/signals.h"

#include <atomic>
#include <cerrno>

namespace streamscope {
namespace {

enum class Sender : std::uint8_t { Nobody, Process, Terminal };

std::array<std::atomic<Sender>, NSIG> senders;
std::atomic<const Doorbell*> listener = nullptr;

void note(int number, siginfo_t* information, void* /*context*/)
{
    const int error = errno;
    // A hang-up may come to the session's leader alone, so it is always passed on.
    senders[number] =
        information->si_code == SI_KERNEL && number != SIGHUP ? Sender::Terminal : Sender::Process;
    if (const Doorbell* doorbell = listener)
        doorbell->ring();
    errno = error;
}

} // namespace

void blockSignals(std::span<const int> numbers)
{
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers)
        sigaddset(&set, number);
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

SignalRelay::SignalRelay(const Doorbell& doorbell)
{
    listener = &doorbell;
    struct sigaction action{};
    action.sa_sigaction = note;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (std::size_t index = 0; index < relayedSignals.size(); ++index) {
        sigaction(relayedSignals[index], nullptr, &m_earlier[index]);
        if (m_earlier[index].sa_handler != SIG_IGN) // As under nohup, which the program must inherit.
            sigaction(relayedSignals[index], &action, nullptr);
    }
}

SignalRelay::~SignalRelay()
{
    for (std::size_t index = 0; index < relayedSignals.size(); ++index)
        sigaction(relayedSignals[index], &m_earlier[index], nullptr);
    listener = nullptr;
}

std::vector<SignalRelay::Caught> SignalRelay::take()
{
    std::vector<Caught> caught;
    for (const int number : relayedSignals) {
        if (const Sender sender = senders[number].exchange(Sender::Nobody); sender != Sender::Nobody)
            caught.push_back({number, sender == Sender::Terminal});
    }
    return caught;
}

} // namespace streamscope

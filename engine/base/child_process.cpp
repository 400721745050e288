#include "base/child_process.h"

#include <fmt/format.h>

#include <glib.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Some job runners ignore SIGCHLD, and the system then throws a child's exit status away.
void keepExitStatuses()
{
    struct sigaction current{};
    if (sigaction(SIGCHLD, nullptr, &current) == 0 && current.sa_handler == SIG_IGN)
        std::signal(SIGCHLD, SIG_DFL);
}

/// Returns posix_spawnp()'s error.
int spawn(const ProcessSpec& spec, pid_t& id)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const std::string& word : spec.words)
        g_strv_builder_add(words, word.c_str());
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    g_auto(GStrv) variables = g_get_environ();
    for (const Setting& change : spec.environment)
        variables = g_environ_setenv(variables, change.key.c_str(), change.value.c_str(), TRUE);

    posix_spawn_file_actions_t actions{};
    posix_spawn_file_actions_init(&actions);
    for (int target = 0; target < 3; ++target) {
        if (spec.streams[target] != target)
            posix_spawn_file_actions_adddup2(&actions, spec.streams[target], target);
    }
    for (const int descriptor : spec.inherited)
        posix_spawn_file_actions_adddup2(&actions, descriptor, descriptor);
    if (!spec.folder.empty())
        posix_spawn_file_actions_addchdir_np(&actions, spec.folder.c_str());

    sigset_t blocked;
    sigemptyset(&blocked);
    for (const int number : spec.blockedSignals)
        sigaddset(&blocked, number);
    posix_spawnattr_t attributes{};
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, spec.ownGroup ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP
                                                        : POSIX_SPAWN_SETSIGMASK);

    const int error = posix_spawnp(&id, arguments[0], &actions, &attributes, arguments, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

} // namespace

std::string ExitStatus::description() const
{
    if (signal == 0)
        return fmt::format("exited with status {}", code);
    const char* name = sigdescr_np(signal);
    return fmt::format("was killed by signal {} ({})", signal, name != nullptr ? name : "unknown");
}

ChildProcess::ChildProcess(const ProcessSpec& spec) : m_ownGroup(spec.ownGroup)
{
    std::error_code ignored;
    if (spec.words.empty())
        throw InputError("no program was given");
    if (!spec.folder.empty() && !std::filesystem::is_directory(spec.folder, ignored))
        throw InputError(fmt::format("there is no folder {}", spec.folder));

    keepExitStatuses();
    if (const int error = spawn(spec, m_id); error != 0)
        throw InputError(
            fmt::format("cannot start {}: {}", spec.words.front(), std::generic_category().message(error)));
}

ChildProcess::~ChildProcess()
{
    if (!m_isLetGo)
        signal(SIGKILL);
    // The driver can take seconds to let a process go, and nobody should wait for that.
    if (!waitFor(20ms))
        std::thread{[id = m_id] { ::waitpid(id, nullptr, 0); }}.detach();
}

void ChildProcess::signal(int number) const
{
    if (!m_status)
        ::kill(m_ownGroup ? -m_id : m_id, number);
}

bool ChildProcess::wantsTerminal() const
{
    siginfo_t change{};
    return !m_status && ::waitid(P_PID, m_id, &change, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           change.si_pid != 0 && (change.si_status == SIGTTIN || change.si_status == SIGTTOU);
}

std::optional<ExitStatus> ChildProcess::waitFor(Duration timeout)
{
    const Time deadline = monotonicNow() + timeout;
    while (!m_status) {
        int status = 0;
        if (::waitpid(m_id, &status, WNOHANG) != 0)
            m_status = WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                                           : ExitStatus{WEXITSTATUS(status)};
        else if (monotonicNow() >= deadline)
            break;
        else
            std::this_thread::sleep_for(1ms);
    }
    return m_status;
}

} // namespace streamscope

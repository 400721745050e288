// Runs a command with the habits of real launchers.
// usage: fake-launcher srun|docker|ssh COMMAND...
//   srun passes output on only in whole lines or 1,024 bytes, and cancels the job when it is told to end.
//   docker dies of Ctrl-C, whatever signals it was started with blocked. The command is far from the
//   terminal. ssh first reads a password from the terminal.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <string>

namespace {

pid_t command = 0;

void cancelJob(int /*signal*/)
{
    // As Slurm does through its control group: the command, and all that it has started.
    for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
        const auto process = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
        if (process > 0 && getsid(process) == command)
            kill(process, SIGKILL);
    }
    _exit(1);
}

bool givesPassword()
{
    const int terminal = open("/dev/tty", O_RDWR);
    std::array<char, 64> typed{};
    return write(terminal, "password: ", 10) > 0 && read(terminal, typed.data(), typed.size() - 1) > 0 &&
           std::string{typed.data()} == "sesame\n";
}

} // namespace

int main(int /*count*/, char** values)
{
    const std::string habit = values[1];
    if (habit == "ssh" && !givesPassword())
        return 255;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::array<int, 2> output{};
    if (pipe2(output.data(), O_CLOEXEC) != 0)
        return 1;
    command = fork();
    if (command == 0) {
        setsid();
        dup2(output[1], STDOUT_FILENO);
        execvp(values[2], values + 2);
        _exit(127);
    }
    close(output[1]);
    close(STDIN_FILENO);
    if (habit == "srun") {
        for (const int number : {SIGTERM, SIGPIPE})
            std::signal(number,
                        cancelJob); // NOLINT(bugprone-signal-handler): it interrupts only read and write.
    }

    std::string held;
    std::array<char, 4096> buffer{};
    for (ssize_t size = 1; size > 0;) {
        size = read(output[0], buffer.data(), buffer.size());
        held.append(buffer.data(), std::max<ssize_t>(size, 0));
        std::size_t due = held.size();
        if (habit == "srun" && size > 0)
            due = std::max(held.rfind('\n') + 1, held.size() / 1024 * 1024);
        if (write(STDOUT_FILENO, held.data(), due) < 0)
            return 1;
        held.erase(0, due);
    }
    int status = 0;
    waitpid(command, &status, 0);
    return WEXITSTATUS(status);
}

#include "protocol/worker_protocol.h"

#include "base/files.h"
#include "base/installation.h"
#include "base/quantities.h"
#include "workload/workload_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <limits>

namespace streamscope {
namespace {

/// Goes up whenever an argument, a command or a notice changes its meaning.
constexpr int protocolVersion = 2;
constexpr std::string_view runVerb = "run";

std::string protocolPrefix()
{
    return fmt::format("--protocol={}/", protocolVersion);
}

} // namespace

std::string protocolArgument()
{
    return protocolPrefix() + std::string{productVersion()};
}

void checkProtocol(std::string_view argument)
{
    if (argument.starts_with(protocolPrefix()))
        return;
    if (!argument.starts_with("--protocol="))
        throw Error("this program is started by streamscope, and is of no use by itself");
    throw Error(
        fmt::format("version mismatch: this is Streamscope {} (protocol {}), and was started by protocol/"
                    "version {}. Use the same release on both machines.",
                    productVersion(), protocolVersion, argument.substr(argument.find('=') + 1)));
}

WorkerSetup WorkerSetup::of(const RunRequest& request)
{
    return {request.timing, request.workload.knobs.gpu, request.workload.knobs.environment()};
}

WorkerSetup WorkerSetup::fromArguments(std::span<const std::string> arguments)
{
    if (arguments.size() < 2)
        throw InputError("the worker needs a timing source and a GPU");
    WorkerSetup setup{parseEnum<Timing>(arguments[0]), static_cast<int>(parseInteger(arguments[1], 0, 1023))};
    for (const std::string& assignment : arguments.subspan(2))
        setup.environment.push_back(parseVariable(assignment));
    return setup;
}

std::vector<std::string> WorkerSetup::arguments() const
{
    std::vector<std::string> words{std::string{nameOf(timing)}, std::to_string(gpu)};
    for (const Setting& variable : environment)
        words.push_back(variable.key + "=" + variable.value);
    return words;
}

Order Order::fromCommand(const Command& command)
{
    if (command.verb != runVerb || command.fields.size() != 6)
        throw InputError(fmt::format("unknown command '{}'", command.verb));
    const auto& fields = command.fields;
    Order order{static_cast<RequestId>(parseInteger(fields[0], 1, std::numeric_limits<RequestId>::max())),
                parseWorkloadFile(fields[4], "workload").variant({}).workload, parseSwitch(fields[1]),
                parseSwitch(fields[2]), parseSwitch(fields[5])};
    order.workload.origin = fields[3];
    return order;
}

Command Order::command() const
{
    return {std::string{runVerb},
            {std::to_string(id), watched ? "1" : "0", repeat ? "1" : "0", workload.origin, toToml(workload),
             mapsBlocks ? "1" : "0"}};
}

Descriptor claimStandardOutput()
{
    Descriptor stream{::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    if (!stream || ::dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        throw Error("cannot take over standard output: " + lastSystemError());
    return stream;
}

} // namespace streamscope

#pragma once

#include "base/descriptor.h"
#include "protocol/command.h"
#include "protocol/run_request.h"

// What goes to a helper program: its arguments, then commands on its standard input. What comes back is a
// .sscope stream. Neither is a public interface: both ends check that they are of one protocol.
namespace streamscope {

/// Every helper's first argument.
std::string protocolArgument();
/// Throws Error, which names both versions, unless `argument` is this build's.
void checkProtocol(std::string_view argument);

/// What a worker is started with, and cannot change afterwards.
struct WorkerSetup {
    Timing timing = Timing::Cupti;
    int gpu = 0;
    std::vector<Setting> environment;

    static WorkerSetup of(const RunRequest& request);
    /// Throws InputError.
    static WorkerSetup fromArguments(std::span<const std::string> arguments);
    std::vector<std::string> arguments() const;
    friend bool operator==(const WorkerSetup&, const WorkerSetup&) = default;
};

inline constexpr std::string_view probeArgument = "--probe";

/// A request as the worker gets it.
struct Order {
    RequestId id = 0;
    Workload workload;
    bool watched = false;
    bool repeat = false;
    bool mapsBlocks = false;

    /// Throws InputError.
    static Order fromCommand(const Command& command);
    Command command() const;
};

inline constexpr std::string_view stopVerb = "stop";

/// Takes over standard output for a stream, so that a library's stray printf goes to standard error instead.
Descriptor claimStandardOutput();

} // namespace streamscope

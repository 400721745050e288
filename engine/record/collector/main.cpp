// streamscope-record: starts a program under the recorder and sends on what its processes report.
// protocol/record_protocol.h says how it is spoken to.
#include "base/quantities.h"
#include "protocol/signals.h"
#include "protocol/worker_protocol.h"
#include "record/collector/collector.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <limits>

int main(int count, char** values)
try {
    using namespace streamscope;
    const std::vector<std::string> arguments(values + 1, values + count);
    checkProtocol(arguments.empty() ? "" : arguments.front());
    // It must outlive the program, whatever is sent to their process group.
    blockSignals(relayedSignals);
    blockSignals(std::array{SIGPIPE, SIGXFSZ});

    std::vector<Descriptor> lentStreams;
    for (const std::string& argument : std::span{arguments}.subspan(1)) {
        lentStreams.emplace_back(
            static_cast<int>(parseInteger(argument, 0, std::numeric_limits<int>::max())));
        ::fcntl(lentStreams.back().number(), F_SETFD, FD_CLOEXEC);
    }
    Collector collector{Descriptor{STDIN_FILENO}, claimStandardOutput(), std::move(lentStreams)};
    collector.serve();
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "streamscope-record: %s\n", error.what());
    return 3;
}

// streamscope-engine: runs the lab's workloads on a GPU. protocol/worker_protocol.h says how it is spoken to.
#include "base/quantities.h"
#include "cuda/cost_meter.h"
#include "cuda/executor.h"
#include "cuda/probe.h"
#include "protocol/meter_protocol.h"
#include "protocol/order_desk.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Nobody can watch more passes than a screen shows.
constexpr Duration shortestLivePeriod = 16ms;
constexpr int failureStatus = 3;

void runOrder(const EngineContext& context, Publisher& publisher, const OrderDesk::Job& job)
{
    Executor executor{context, publisher, job.order, job.stop};
    for (std::uint32_t pass = 0; !job.stop.stop_requested(); ++pass) {
        const Time next = monotonicNow() + shortestLivePeriod;
        executor.runPass(pass);
        if (!job.order.repeat)
            break;
        std::this_thread::sleep_for(next - monotonicNow());
    }
}

/// A CUDA error may be sticky, so any failure ends the process, and the next request gets a fresh one.
[[noreturn]] void runEngine(const WorkerSetup& setup, Publisher& publisher, OrderDesk& desk)
{
    RequestId request = 0;
    try {
        const EngineContext context{setup};
        publisher.attach(context.gpu(), context.cupti());
        publisher.notify({NoticeKind::Ready});
        while (true) {
            context.setStop(false);
            const OrderDesk::Job job = desk.take();
            request = job.order.id;
            runOrder(context, publisher, job);
            publisher.notify({NoticeKind::Done, request});
        }
    } catch (const std::exception& error) {
        publisher.notify({NoticeKind::Failure, request, error.what()});
    }
    _exit(failureStatus);
}

void sendDiagnosis(const Descriptor& output)
{
    RecordWriter writer{[&](std::string_view bytes) { output.write(bytes); }, Medium::Pipe};
    writer.begin(packDiagnosis(probeMachine()));
    writer.end({});
}

[[noreturn]] void sendRecorderCosts(const Descriptor& output, std::string_view gpu)
{
    const bool isSent =
        output.write(costsText(measureRecorderCosts(static_cast<int>(parseInteger(gpu, 0, 1023)))));
    _exit(isSent ? 0 : failureStatus); // CUPTI's threads are still running.
}

void serve(const WorkerSetup& setup, Descriptor output)
{
    for (const Setting& variable : setup.environment)
        setenv(variable.key.c_str(), variable.value.c_str(), 1);
    Publisher publisher{std::move(output)};
    OrderDesk desk;
    std::thread{[&] { runEngine(setup, publisher, desk); }}.detach();
    try {
        desk.serve(Descriptor{STDIN_FILENO},
                   [&](RequestId request) { publisher.notify({NoticeKind::Done, request}); });
    } catch (const Error& error) {
        publisher.notify({NoticeKind::Failure, 0, error.what()});
    }
    _exit(0); // The engine thread may be deep in CUDA, and the driver cleans up after a process anyway.
}

} // namespace
} // namespace streamscope

int main(int count, char** values)
try {
    using namespace streamscope;
    const std::vector<std::string> arguments(values + 1, values + count);
    checkProtocol(arguments.empty() ? "" : arguments.front());
    // Ctrl-C reaches the whole process group, and it is the parent's to act on.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGPIPE, SIG_IGN);
    if (arguments.back() == probeArgument)
        sendDiagnosis(claimStandardOutput());
    else if (arguments.size() == 3 && arguments[1] == meterArgument)
        sendRecorderCosts(claimStandardOutput(), arguments[2]);
    else
        serve(WorkerSetup::fromArguments(std::span{arguments}.subspan(1)), claimStandardOutput());
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "streamscope-engine: %s\n", error.what());
    return streamscope::failureStatus;
}

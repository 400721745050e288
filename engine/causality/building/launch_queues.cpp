#include "causality/building/launch_queues.h"

#include <charconv>

namespace streamscope {
namespace {

/// Streams get hardware queues in turn. Where the trace does not name them, assumes so, unless that would
/// have kept some kernel from starting when it did.
void guessQueues(Draft& draft)
{
    Graph& graph = draft.graph;
    Program& program = graph.program;
    if (std::ranges::any_of(graph.trace->catalog().details(),
                            [](const SpanDetail& detail) { return detail.channel != ChannelId::Unknown; }))
        return;
    const auto connections = static_cast<std::uint32_t>(graph.connections);
    std::vector<std::uint32_t> queueOf(program.streams.size(), noIndex);
    for (const Work& work : program.work)
        queueOf[work.stream] = 0;
    std::vector<std::uint32_t> streamsOn(program.gpus.size());
    for (StreamSlot slot = 0; slot < queueOf.size(); ++slot) {
        const std::uint32_t gpu = program.streams[slot].gpu;
        if (queueOf[slot] != noIndex)
            queueOf[slot] = gpu * connections + streamsOn[gpu]++ % connections;
    }
    if (std::ranges::none_of(streamsOn, [&](std::uint32_t count) { return count > connections; }))
        return;
    std::vector<Time> lastStarts(program.gpus.size() * connections, Time::min());
    for (WorkIndex index = 0; index < program.work.size(); ++index) {
        const Time start = graph.work[index].time.start;
        if (program.work[index].kind == SpanKind::Kernel &&
            std::exchange(lastStarts[queueOf[program.work[index].stream]], start) > start + tolerance::clock)
            return;
    }
    for (Work& work : program.work)
        work.queue = work.kind == SpanKind::Kernel && !work.inGraph ? queueOf[work.stream] : noIndex;
    program.queueCount = static_cast<std::uint32_t>(lastStarts.size());
    draft.queuesAreGuessed = true;
}

} // namespace

QueueLengths surveyLaunches(Draft& draft)
{
    Graph& graph = draft.graph;
    Program& program = graph.program;
    // For each stream, its launches' ends and how many of those have passed.
    std::vector<std::pair<std::vector<Time>, std::size_t>> launched(program.streams.size());
    std::vector<Duration> costs;
    std::size_t launches = 0;
    std::size_t outlasting = 0;
    QueueLengths lengths;
    lengths.atCall.resize(program.commands.size());
    lengths.longest.resize(program.streams.size());
    lengths.shallowest.resize(program.streams.size(), tolerance::shallowestQueue);
    for (CommandIndex index = 0; index < program.commands.size(); ++index) {
        throwIfStopped(draft.stop);
        const HostCommand& command = program.commands[index];
        const CallNode& call = graph.calls[index];
        if (command.workCount == 0 || call.span == SpanId::None)
            continue;
        const StreamSlot stream = program.work[command.firstWork].stream;
        auto& [queue, finished] = launched[stream];
        while (finished < queue.size() && queue[finished] <= call.time.start)
            ++finished;
        lengths.atCall[index] = static_cast<std::uint32_t>(queue.size() - finished);
        lengths.longest[stream] = std::max(lengths.longest[stream], lengths.atCall[index]);
        queue.push_back(graph.work[command.lastWork()].time.end);
        if (call.role == CallRole::HostFunction)
            lengths.shallowest[stream] = tolerance::shallowestQueueWithCallbacks;
        if (call.role != CallRole::Launch)
            continue;
        ++launches;
        if (queue.back() <= call.time.end)
            ++outlasting;
        else if (lengths.atCall[index] < lengths.shallowest[stream] && !call.loadsCode &&
                 call.time.end > graph.wall.start)
            costs.push_back(call.time.length());
    }
    graph.typical.launch = std::min(quantileOf(costs, 0.5, tolerance::usualLaunch), tolerance::quickCall);
    // The variable is not in every trace, but launches that all outlast their kernels say the same.
    const auto setting = graph.trace->info().environmentValue("CUDA_LAUNCH_BLOCKING");
    graph.launchesBlock = setting ? *setting == "1" : launches >= 3 && outlasting == launches;

    program.launchQueueDepth = tolerance::usualQueueDepth;
    for (const std::uint32_t longest : lengths.longest)
        program.launchQueueDepth = std::max(program.launchQueueDepth, longest + 2);
    return lengths;
}

void findHardwareQueues(Draft& draft)
{
    Graph& graph = draft.graph;
    const std::string setting =
        graph.trace->info().environmentValue("CUDA_DEVICE_MAX_CONNECTIONS").value_or("");
    std::from_chars(setting.data(), setting.data() + setting.size(), graph.connections);
    graph.connections = std::clamp(graph.connections, 1, mostConnections);
    guessQueues(draft);
}

} // namespace streamscope

#include "explain/launch_queues.h"

#include <charconv>
#include <deque>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t usualQueueDepth = 1024;

/// Streams get hardware queues in turn. Where the trace does not name them, assumes so, unless that would
/// have kept some kernel from starting when it did.
void guessQueues(Recording& recording)
{
    Program& program = recording.program;
    if (std::ranges::any_of(recording.trace->catalog().details(),
                            [](const SpanDetail& detail) { return detail.channel != ChannelId::Unknown; }))
        return;
    const auto connections = static_cast<std::uint32_t>(recording.connections);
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
        const Time start = recording.work[index].time.start;
        if (program.work[index].kind == SpanKind::Kernel &&
            std::exchange(lastStarts[queueOf[program.work[index].stream]], start) > start + clockTolerance)
            return;
    }
    for (Work& work : program.work)
        work.queue = work.kind == SpanKind::Kernel && !work.inGraph ? queueOf[work.stream] : noIndex;
    program.queueCount = static_cast<std::uint32_t>(lastStarts.size());
    recording.queuesAreGuessed = true;
}

} // namespace

QueueLengths surveyLaunches(Recording& recording)
{
    Program& program = recording.program;
    std::vector<std::deque<Time>> unfinished(program.streams.size());
    std::vector<Duration> costs;
    std::size_t launches = 0;
    std::size_t outlasting = 0;
    QueueLengths lengths;
    lengths.atCall.resize(program.commands.size());
    lengths.longest.resize(program.streams.size());
    for (CommandIndex index = 0; index < program.commands.size(); ++index) {
        const HostCommand& command = program.commands[index];
        const RecordedCall& call = recording.calls[index];
        if (command.workCount == 0 || call.span == SpanId::None)
            continue;
        const StreamSlot stream = program.work[command.firstWork].stream;
        std::deque<Time>& queue = unfinished[stream];
        while (!queue.empty() && queue.front() <= call.time.start)
            queue.pop_front();
        lengths.atCall[index] = static_cast<std::uint32_t>(queue.size());
        lengths.longest[stream] = std::max(lengths.longest[stream], lengths.atCall[index]);
        queue.push_back(recording.work[command.lastWork()].time.end);
        if (call.role != CallRole::Launch)
            continue;
        ++launches;
        if (queue.back() <= call.time.end)
            ++outlasting;
        else if (lengths.atCall[index] < shallowestQueue && !call.loadsCode)
            costs.push_back(call.time.length());
    }
    recording.typical.launch = std::min<Duration>(quantileOf(costs, 0.5, 5us), 30us);
    // The variable is not in every trace, but launches that all outlast their kernels say the same.
    const auto setting = recording.trace->info().environmentValue("CUDA_LAUNCH_BLOCKING");
    recording.launchesBlock = setting ? *setting == "1" : launches >= 3 && outlasting == launches;

    program.launchQueueDepth = usualQueueDepth;
    for (const std::uint32_t longest : lengths.longest)
        program.launchQueueDepth = std::max(program.launchQueueDepth, longest + 2);
    return lengths;
}

void findHardwareQueues(Recording& recording)
{
    const std::string setting =
        recording.trace->info().environmentValue("CUDA_DEVICE_MAX_CONNECTIONS").value_or("");
    std::from_chars(setting.data(), setting.data() + setting.size(), recording.connections);
    recording.connections = std::clamp(recording.connections, 1, mostConnections);
    guessQueues(recording);
}

} // namespace streamscope

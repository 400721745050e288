#include "causality/replay.h"

#include "base/large_vector.h"
#include "base/quantile.h"
#include "base/sorting.h"
#include "causality/power_limit.h"
#include "causality/unrecorded.h"

#include <numeric>

namespace streamscope {

using namespace std::chrono_literals;

namespace {

/// In pieces, because ten million take longer than a request to stop may wait.
template <typename Item>
void copyAll(const std::vector<Item>& from, std::vector<Item>& to, const std::stop_token& stop)
{
    constexpr std::size_t piece = 100'000;
    to.clear();
    reserveLarge(to, from.size());
    while (to.size() < from.size()) {
        throwIfStopped(stop);
        const auto next = std::span{from}.subspan(to.size(), std::min(piece, from.size() - to.size()));
        to.insert(to.end(), next.begin(), next.end());
    }
}

} // namespace

void Replay::reset(const std::stop_token& stop)
{
    copyAll(m_graph.program.commands, m_program.commands, stop);
    copyAll(m_graph.program.work, m_program.work, stop);
    m_program.Machine::operator=(m_graph.program);
    m_closing = m_graph.closing;
    m_unblocked.assign(m_graph.calls.size(), false);
    m_movesCopies = m_movesAllCopies = m_issuesInTurn = false;
}

void Replay::remove(CommandIndex index)
{
    HostCommand& call = command(index);
    call.action = Action::None;
    call.await = Await::Nothing;
    call.follows = noIndex;
    call.cost = call.tail = 0ns;
}

void Replay::unblock(CommandIndex index)
{
    HostCommand& call = command(index);
    const CallRole role = m_graph.calls[index].role;
    const Duration quick = std::min(m_graph.typical.launch, m_graph.calls[index].time.length());
    m_unblocked[index] = true;
    m_movesCopies = m_movesCopies || role == CallRole::Copy;
    call.await = Await::Nothing;
    if (call.workCount == 0) {
        if (call.action == Action::None)
            remove(index);
        const bool staysAsCall =
            role == CallRole::Malloc || role == CallRole::Free || role == CallRole::MallocAsync;
        call.tail = staysAsCall ? quick / 2 : 0ns;
        return;
    }
    call.cost = quick + m_graph.unexplainedLead(index);
    call.tail = 0ns;
    Work& first = work(call.firstWork);
    first.delay = 0ns;
    if (first.after == call.target)
        first.after = noIndex;
}

void Replay::shortenPause(CommandIndex index, Duration by)
{
    for (Duration* pause : {&command(index).gap, &command(index).handOff})
        *pause = std::min(*pause, std::max(*pause - by, m_graph.typical.gap));
}

void Replay::release(WorkIndex index)
{
    const Edge<LinkKind>& edge = m_graph.work[index].edge;
    work(index).delay = 0ns;
    if (edge.basis == Basis::Inferred && work(index).after == edge.from)
        work(index).after = noIndex;
}

bool Replay::leaveOutRecorder(const std::stop_token& stop)
{
    const std::optional<RecorderCosts> costs = RecorderCosts::of(m_graph.trace->info());
    if (costs)
        takeOutRecorder(m_program, m_graph, *costs, stop);
    return costs.has_value();
}

Duration Replay::run(const std::stop_token& stop)
{
    if (m_movesCopies || m_movesAllCopies)
        movePlainCopies();
    if (m_issuesInTurn)
        dealOutLaunches();
    const Duration wall = runOnce(stop);
    m_powerStretch = keepToPowerLimit(m_program, m_graph, wall);
    return m_powerStretch > 1 ? runOnce(stop) : wall;
}

Duration Replay::runOnce(const std::stop_token& stop)
{
    m_times = schedule(m_program, m_graph.wall.start, stop, std::move(m_times));
    if (m_graph.steps) {
        m_end = endOfSteps();
        return m_end - m_graph.wall.start - firstStepsHandicap();
    }
    m_end = (m_graph.endsWithWork ? m_times.lastWorkEnd : m_times.end) + m_closing;
    return m_end - m_graph.wall.start;
}

/// The next step can begin once the host has got to it and the GPU has done this one's work. Other processes
/// than the job's ranks, and work from before the steps, hold nothing up by merely going on.
Time Replay::endOfSteps() const
{
    const Steps& steps = *m_graph.steps;
    std::vector<bool> isOfJob;
    isOfJob.reserve(m_graph.threadProcesses.size());
    for (const ProcessId process : m_graph.threadProcesses)
        isOfJob.push_back(steps.issued.contains(process));
    Time end = m_graph.wall.start;
    if (steps.issued.size() == 1 &&
        std::ranges::count(isOfJob, false) + std::ranges::count(m_graph.threadLanes, LaneId::None) == 0) {
        for (const Interval time : m_times.commands)
            end = std::max(end, time.end);
        return std::max(end + m_closing, m_times.lastWorkEnd);
    }
    for (const CommandIndex index : m_graph.callIndices()) {
        if (m_graph.calls[index].span != SpanId::None && isOfJob[m_program.commands[index].thread])
            end = std::max(end, m_times.commands[index].end +
                                    (m_graph.processOf(index) == steps.process ? m_closing : 0ns));
    }
    for (const WorkIndex index : m_graph.workIndices()) {
        const WorkNode& work = m_graph.work[index];
        if (isOfJob[m_program.commands[work.call].thread] &&
            (m_graph.calls[work.call].span != SpanId::None ||
             m_graph.trace->callOf(work.span) == SpanId::None))
            end = std::max(end, m_times.work[index].end);
    }
    return end;
}

/// A fix that lets a step overlap the one before gains nothing in the first, which has none before it. That
/// matters where a profiler has recorded only a few.
Duration Replay::firstStepsHandicap() const
{
    constexpr std::size_t mostCompared = 6;
    const Steps& steps = *m_graph.steps;
    if (steps.steady.size() < 2 || steps.overlap)
        return {};
    std::vector<Duration> savings; // By the end of each step.
    Time reached = m_graph.wall.start;
    bool changesFirst = false;
    for (const CommandIndex index : m_graph.callIndices()) {
        const CallNode& call = m_graph.calls[index];
        const HostCommand& issuer = m_program.commands[index];
        if (call.span == SpanId::None || m_graph.processOf(index) != steps.process)
            continue;
        const SteadyStep& step = steps.steady[savings.size()];
        if (m_graph.trace->start(call.span) >= step.issued.end) {
            const Duration intoNext =
                std::min(call.time.start - step.issued.end, std::max(issuer.gap, issuer.handOff));
            savings.push_back(step.time.end - std::max(reached, m_times.commands[index].start - intoNext));
            if (savings.size() == mostCompared || savings.size() + 1 == steps.steady.size())
                break;
        }
        const HostCommand& recorded = m_graph.command(index);
        changesFirst |= savings.empty() &&
                        (m_unblocked[index] || issuer.gap != recorded.gap || issuer.cost != recorded.cost ||
                         (issuer.workCount > 0 && m_program.work[issuer.firstWork].stream !=
                                                      m_graph.program.work[issuer.firstWork].stream));
        if (issuer.workCount > 0)
            reached = std::max(reached, m_times.work[issuer.lastWork()].end);
    }
    if (savings.size() + 1 == steps.steady.size())
        savings.push_back(m_graph.wall.end - m_end);
    if (savings.size() < 2 || !changesFirst)
        return {};
    std::adjacent_difference(savings.begin(), savings.end(), savings.begin());
    std::vector<Duration> later{savings.begin() + 1, savings.end()};
    const Duration most = std::min(std::max(m_graph.wall.end - m_end, 0ns) / (std::ssize(steps.steady) - 1),
                                   (m_end - m_graph.wall.start) / std::ssize(steps.steady));
    return std::clamp(quantileOf(later, 0.4) - savings.front(), 0ns, most);
}

Duration Replay::idle(const std::stop_token& stop) const
{
    std::vector<Interval> busy;
    reserveLarge(busy, m_times.work.size());
    for (const WorkIndex index : m_graph.workIndices()) {
        if (m_program.work[index].kind != SpanKind::Callback)
            busy.push_back(m_times.work[index]);
    }
    sortBy(busy, std::mem_fn(&Interval::start), stop);
    return idleTimeOf(busy, {m_graph.wall.start, m_end});
}

void Replay::movePlainCopies()
{
    const auto isPlainCopy = [this](CommandIndex index, CopyDirection direction) {
        return command(index).workCount == 1 &&
               m_graph.detailOf(command(index).firstWork).direction == direction &&
               (m_unblocked[index] || m_movesAllCopies);
    };
    std::vector<StreamSlot> neighbours;
    const auto visit = [&](CommandIndex index, CopyDirection direction) {
        const HostCommand& command = m_program.commands[index];
        if (command.workCount == 0)
            return;
        StreamSlot& neighbour = neighbours[command.thread];
        StreamSlot& stream = m_program.work[command.firstWork].stream;
        if (m_graph.calls[index].role != CallRole::Copy)
            neighbour = stream;
        else if (isPlainCopy(index, direction) && neighbour != noIndex &&
                 m_program.streams[neighbour].gpu == m_program.streams[stream].gpu)
            stream = neighbour;
    };
    const auto count = static_cast<CommandIndex>(m_program.commands.size());
    neighbours.assign(m_program.threadCount, noIndex);
    for (CommandIndex index = 0; index < count; ++index)
        visit(index, CopyDirection::DeviceToHost);
    neighbours.assign(m_program.threadCount, noIndex);
    for (CommandIndex index = count; index-- > 0;)
        visit(index, CopyDirection::HostToDevice);
}

void Replay::dealOutLaunches()
{
    struct Turn {
        std::uint32_t round;
        WorkIndex work;
    };
    std::vector<std::vector<CommandIndex>> open(m_program.threadCount);
    std::vector<std::uint32_t> rounds(m_program.streams.size());
    std::vector<Turn> turns;
    const auto close = [&](std::vector<CommandIndex>& run) {
        turns.clear();
        for (const CommandIndex index : run) {
            const WorkIndex work = m_program.commands[index].firstWork;
            turns.push_back({rounds[m_program.work[work].stream]++, work});
        }
        std::ranges::stable_sort(turns, {}, &Turn::round);
        for (std::size_t at = 0; at < run.size(); ++at) {
            m_program.commands[run[at]].firstWork = turns[at].work;
            rounds[m_program.work[turns[at].work].stream] = 0;
        }
        run.clear();
    };
    for (CommandIndex index = 0; index < m_program.commands.size(); ++index) {
        const HostCommand& command = m_program.commands[index];
        const bool isFree = command.await == Await::Nothing && command.follows == noIndex &&
                            command.handedBy == noIndex &&
                            m_graph.calls[index].role != CallRole::StreamWaitEvent &&
                            (command.workCount == 0 || m_program.work[command.firstWork].after == noIndex);
        if (isFree && command.workCount == 1 &&
            m_program.streams[m_program.work[command.firstWork].stream].flavour !=
                StreamFlavour::LegacyDefault)
            open[command.thread].push_back(index);
        else if (!isFree || command.action != Action::None)
            close(open[command.thread]);
    }
    std::ranges::for_each(open, close);
}

} // namespace streamscope

#include "explain/replay.h"

#include <map>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// What a copy takes however small it is.
constexpr Duration shortestCopy = 2us;

/// The causes whose fix changes work, and not only calls.
constexpr CauseSet workCauses{Cause::DefaultStream, Cause::EventWait,   Cause::HostCallback,
                              Cause::LazyLoading,   Cause::LaunchBound, Cause::HardwareQueue,
                              Cause::CopyEngine};

/// Each member applies one fix. docs/causes.md says what each stands for.
class Fixer {
public:
    Fixer(const Recording& recording, CauseSet fixes, Program& program)
        : m_recording(recording), m_fixes(fixes), m_program(program)
    {
    }

    void run()
    {
        for (CommandIndex index = 0; index < m_program.commands.size(); ++index)
            fixCall(index);
        for (WorkIndex index = 0; !(m_fixes & workCauses).empty() && index < m_program.work.size(); ++index)
            fixWork(index);
        if (m_hasPlainCopy)
            moveBlockingCopies();
        if (has(Cause::DefaultStream))
            dropDefaultStream();
        if (has(Cause::HardwareQueue))
            widenQueues();
        if (has(Cause::LaunchQueueFull))
            m_program.launchQueueDepth = 0;
        if (has(Cause::LaunchQueueFull) ||
            (has(Cause::HardwareQueue) && m_recording.connections == mostConnections))
            issueInTurn();
    }

private:
    bool has(std::optional<Cause> cause) const { return cause && m_fixes.contains(*cause); }

    void fixCall(CommandIndex index)
    {
        HostCommand& command = m_program.commands[index];
        const RecordedCall& call = m_recording.calls[index];
        const TypicalCosts& typical = m_recording.typical;
        const Duration release = call.releasesPool ? command.tail - typical.wakeUp : 0ns;
        m_hasPlainCopy |= call.role == CallRole::Copy;
        if (has(call.blame))
            unblock(index);
        if (call.releasesPool) {
            command.tail = has(call.blame) ? 0ns : typical.wakeUp;
            command.tail += has(Cause::PoolRelease) ? 0ns : release;
        }
        if ((call.followsOwnCode && has(Cause::HostBusy)) || (call.loadsCode && has(Cause::LazyLoading))) {
            command.gap = std::min(command.gap, typical.gap);
            command.handOff = std::min(command.handOff, typical.gap);
        }
        if (has(Cause::EventWait) && command.action == Action::WaitForEvent && !call.carriesData)
            remove(command);
        if (call.role == CallRole::HostFunction && has(Cause::HostCallback))
            command.cost = command.tail = 0ns;
        if (call.joinsGraph && has(Cause::LaunchBound)) {
            command.cost = call.startsGraph ? typical.launch : 0ns;
            command.gap = call.startsGraph ? command.gap : 0ns;
            command.tail = 0ns;
            for (std::uint32_t offset = 0; offset < command.workCount; ++offset)
                m_program.work[command.firstWork + offset].inGraph = true;
        }
    }

    static void remove(HostCommand& command)
    {
        command.action = Action::None;
        command.await = Await::Nothing;
        command.follows = noIndex;
        command.cost = command.tail = 0ns;
    }

    /// The call goes, or becomes its asynchronous counterpart.
    void unblock(CommandIndex index)
    {
        HostCommand& command = m_program.commands[index];
        const RecordedCall& call = m_recording.calls[index];
        const Duration quick = std::min(m_recording.typical.launch, call.time.length());
        if (command.workCount == 0) {
            if (command.action == Action::None)
                remove(command);
            const bool staysAsCall = call.role == CallRole::Malloc || call.role == CallRole::Free ||
                                     call.role == CallRole::MallocAsync;
            command.await = Await::Nothing;
            command.tail = staysAsCall ? quick / 2 : 0ns;
            return;
        }
        command.await = Await::Nothing;
        command.cost = quick;
        command.tail = 0ns;
        Work& work = m_program.work[command.firstWork];
        work.delay = 0ns;
        if (work.after == m_recording.program.commands[index].target)
            work.after = noIndex;
        if (call.cause == Cause::PageableCopy)
            pin(command.lastWork());
    }

    void pin(WorkIndex index)
    {
        const std::chrono::duration<double> moving{
            static_cast<double>(m_recording.detailOf(index).bytes.count()) /
            m_recording.pinnedSpeed.bytesPerSecond};
        Work& work = m_program.work[index];
        work.server = m_recording.busEngineFor(index);
        work.fillsBus = m_recording.detailOf(index).bytes >= busFillingCopy;
        if (moving.count() > 0 && moving < work.duration)
            work.duration = std::min(work.duration, shortestCopy + std::chrono::round<Duration>(moving));
    }

    void fixWork(WorkIndex index)
    {
        Work& work = m_program.work[index];
        const RecordedWork& record = m_recording.work[index];
        if (has(record.cause) && record.cause != Cause::GpuFull && record.cause != Cause::CopyEngine) {
            work.delay = 0ns;
            work.after = record.link == LinkKind::Unrecorded ? noIndex : work.after;
        }
        if (has(Cause::EventWait) && work.after != noIndex && work.after == record.likelyProducer &&
            !m_recording.handsDataOn(work.after, index))
            work.after = noIndex;
        work.loadsCode = work.loadsCode && !has(Cause::LazyLoading);
        if (has(Cause::CopyEngine) && record.overtakes != noIndex) {
            work.server = noIndex;
            m_program.work[record.overtakes].duration += work.duration;
        }
        if (work.kind == SpanKind::Callback && has(Cause::HostCallback)) {
            HostCommand& command = m_program.commands[record.command];
            if (command.workCount == 1) {
                remove(command);
                command.workCount = 0;
            }
            work.duration = 0ns;
            work.server = noIndex;
        }
    }

    /// cudaMemcpy has no stream to name. Its replacement takes that of the work that it reads back or feeds.
    /// A program that leaves the default stream must name that stream too, or the copy would race.
    void moveBlockingCopies()
    {
        const auto isPlainCopy = [this](CommandIndex index, CopyDirection direction) {
            const HostCommand& command = m_program.commands[index];
            const RecordedCall& call = m_recording.calls[index];
            return call.role == CallRole::Copy && command.workCount == 1 &&
                   m_recording.detailOf(command.firstWork).direction == direction &&
                   (has(call.blame) || has(Cause::DefaultStream));
        };
        std::vector<StreamSlot> neighbours;
        const auto visit = [&](CommandIndex index, CopyDirection direction) {
            const HostCommand& command = m_program.commands[index];
            if (command.workCount == 0)
                return;
            StreamSlot& neighbour = neighbours[command.thread];
            StreamSlot& stream = m_program.work[command.firstWork].stream;
            if (m_recording.calls[index].role != CallRole::Copy)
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

    void dropDefaultStream()
    {
        std::map<std::pair<StreamSlot, std::uint32_t>, StreamSlot> ownStreams;
        std::map<StreamSlot, std::uint32_t> firstUsers;
        const auto isLegacy = [this](StreamSlot slot) {
            return slot != noIndex &&
                   m_recording.program.streams[slot].flavour == StreamFlavour::LegacyDefault;
        };
        const auto ownStream = [&](StreamSlot slot, std::uint32_t thread) {
            if (firstUsers.try_emplace(slot, thread).first->second == thread)
                return slot;
            const auto [own, isNew] = ownStreams.try_emplace({slot, thread}, m_program.streams.size());
            if (isNew)
                m_program.streams.push_back(m_program.streams[slot]);
            return own->second;
        };
        for (StreamSpec& stream : m_program.streams)
            stream.flavour = StreamFlavour::NonBlocking;
        if (!m_recording.threadsShareDefaultStream)
            return;
        for (HostCommand& command : m_program.commands) {
            if (isLegacy(command.stream)) {
                command.stream = ownStream(command.stream, command.thread);
                command.follows = command.await == Await::Stream ? noIndex : command.follows;
            }
            for (std::uint32_t offset = 0; offset < command.workCount; ++offset) {
                Work& work = m_program.work[command.firstWork + offset];
                if (isLegacy(work.stream)) {
                    work.stream = ownStream(work.stream, command.thread);
                    work.queue = command.follows = noIndex;
                }
            }
        }
    }

    void widenQueues()
    {
        std::vector<std::uint32_t> queueOf(m_program.streams.size(), noIndex);
        std::vector<std::uint32_t> streamsOn(m_program.gpus.size());
        for (Work& work : m_program.work) {
            if (work.queue == noIndex)
                continue;
            const std::uint32_t gpu = m_program.streams[work.stream].gpu;
            if (queueOf[work.stream] == noIndex)
                queueOf[work.stream] = gpu * mostConnections + streamsOn[gpu]++ % mostConnections;
            work.queue = queueOf[work.stream];
        }
        m_program.queueCount = static_cast<std::uint32_t>(m_program.gpus.size()) * mostConnections;
    }

    /// Deals each unbroken run of launches out stream by stream: every stream's first, then every second.
    void issueInTurn()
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
            const bool isFree =
                command.await == Await::Nothing && command.follows == noIndex &&
                command.handedBy == noIndex && m_recording.calls[index].role != CallRole::StreamWaitEvent &&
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

    const Recording& m_recording;
    CauseSet m_fixes;
    Program& m_program;
    bool m_hasPlainCopy = false;
};

} // namespace

void applyFixes(const Recording& recording, CauseSet fixes, Program& program)
{
    program = recording.program;
    Fixer{recording, fixes, program}.run();
}

} // namespace streamscope

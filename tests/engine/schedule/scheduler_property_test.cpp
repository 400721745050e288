#include "program_sketch.h"
#include "schedule/scheduler.h"

// CUDA's rules, stated pair by pair and apart from the scheduler's own bookkeeping, on random programs.
namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

constexpr int programCount = 300;
constexpr std::uint32_t streamCount = 6;

class RandomProgram : public ProgramSketch {
public:
    explicit RandomProgram(int seed) : m_engine(seed)
    {
        stream(StreamFlavour::LegacyDefault);
        while (program.streams.size() < streamCount)
            stream(below(2) == 0 ? StreamFlavour::Blocking : StreamFlavour::NonBlocking,
                   below(4) == 0 ? -1 : 0);
        program.addBus(1 + below(3) / 2.0, 1 + below(3) / 2.0);
        program.servers.emplace_back();
        program.eventCount = 2;
        program.queueCount = 1 + below(streamCount);
        program.launchQueueDepth = 2 + below(6);
        for (std::size_t index = 0; index < enumNames<Handover>.size(); ++index)
            program.latencies[static_cast<Handover>(index)] = 1us * below(4);
        const std::uint32_t threads = below(3) == 0 ? 3 : 1;
        for (int count = 0; count < 60; ++count) {
            thread = below(threads);
            addCall();
            program.commands.back().gap = below(10) == 0 ? 1us * below(300) : 1us;
            program.commands.back().cost = 1us + 1us * below(5);
        }
        times = schedule(program, Time{});
    }

    /// Whether one call surely acted before another.
    bool precedes(CommandIndex a, CommandIndex b) const
    {
        return times.commands[a].end <= times.commands[b].start;
    }

    void forEachPairInOrder(const std::function<void(WorkIndex, WorkIndex)>& check) const
    {
        for (WorkIndex a = 0; a < program.work.size(); ++a) {
            for (WorkIndex b = 0; b < program.work.size(); ++b) {
                if (precedes(issuers[a], issuers[b]))
                    check(a, b);
            }
        }
    }

    /// The last end of the work surely issued before a call, to one stream or to any.
    Time endOfWorkBefore(CommandIndex command, StreamSlot slot = noIndex) const
    {
        Time end;
        for (WorkIndex index = 0; index < program.work.size(); ++index) {
            if (precedes(issuers[index], command) && (slot == noIndex || program.work[index].stream == slot))
                end = std::max(end, times.work[index].end);
        }
        return end;
    }

    /// When the event that a call names fires. For programs of one thread.
    Time eventTime(CommandIndex command) const
    {
        for (CommandIndex index = command; index-- > 0;) {
            const HostCommand& earlier = program.commands[index];
            if (earlier.action == Action::RecordEvent && earlier.event == program.commands[command].event)
                return endOfWorkBefore(index, earlier.stream);
        }
        return {};
    }

    Schedule times;

private:
    std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(m_engine() % limit); }

    void addCall()
    {
        const StreamSlot slot = below(12) == 0 ? 0 : 1 + below(streamCount - 1);
        const Duration duration = 10us + 1us * below(200);
        switch (below(16)) {
        case 0:
        case 1: call({.stream = slot, .event = below(2), .action = Action::RecordEvent}); break;
        case 2:
        case 3: call({.stream = slot, .event = below(2), .action = Action::WaitForEvent}); break;
        case 4: call({.stream = slot, .event = below(2), .await = static_cast<Await>(1 + below(3))}); break;
        case 5:
        case 6:
        case 7: copy(slot, duration, below(2)); break;
        case 8: issue({.duration = duration, .stream = slot, .server = 2, .kind = SpanKind::Callback}); break;
        default:
            kernel(slot, duration, 1 + below(1U << below(9)),
                   {{}, {32U << below(6), 1, 1}, 16 + below(48), kibibyte * 16 * below(4)});
            program.work.back().queue = slot % program.queueCount;
        }
    }

    std::mt19937 m_engine;
};

void forEachProgram(const std::function<void(const RandomProgram&)>& check)
{
    for (int seed = 0; seed < programCount && !testing::Test::HasFailure(); ++seed) {
        SCOPED_TRACE(fmt::format("seed {}", seed));
        check(RandomProgram{seed});
    }
}

TEST(SchedulerRules, AllWorkRunsAfterItsCallAndTakesItsTime)
{
    forEachProgram([](const RandomProgram& p) {
        for (WorkIndex index = 0; index < p.program.work.size(); ++index) {
            EXPECT_GE(p.times.work[index].start, p.times.commands[p.issuers[index]].end);
            // Dividing a kernel's time among its waves rounds each down.
            EXPECT_GE(p.times.work[index].length(), p.program.work[index].duration - 100ns);
            EXPECT_LE(p.times.work[index].end, p.times.end);
        }
    });
}

TEST(SchedulerRules, AStreamKeepsItsOrder)
{
    forEachProgram([](const RandomProgram& p) {
        p.forEachPairInOrder([&](WorkIndex a, WorkIndex b) {
            EXPECT_TRUE(p.program.work[a].stream != p.program.work[b].stream ||
                        p.times.work[a].end <= p.times.work[b].start);
        });
    });
}

TEST(SchedulerRules, TheDefaultStreamFencesBlockingStreamsAndNoOthers)
{
    int besideNonBlocking = 0;
    forEachProgram([&](const RandomProgram& p) {
        p.forEachPairInOrder([&](WorkIndex a, WorkIndex b) {
            const auto [first, other] = std::minmax(p.program.work[a].stream, p.program.work[b].stream);
            const bool inTurn = p.times.work[a].end <= p.times.work[b].start;
            if (first != 0 || inTurn)
                return;
            EXPECT_EQ(p.program.streams[other].flavour, StreamFlavour::NonBlocking);
            ++besideNonBlocking;
        });
    });
    EXPECT_GT(besideNonBlocking, programCount);
}

TEST(SchedulerRules, AStreamWaitsForTheEventsLatestRecord)
{
    forEachProgram([](const RandomProgram& p) {
        for (CommandIndex wait = 0; p.program.threadCount == 1 && wait < p.program.commands.size(); ++wait) {
            const HostCommand& command = p.program.commands[wait];
            for (WorkIndex index = 0; command.action == Action::WaitForEvent && index < p.program.work.size();
                 ++index) {
                EXPECT_TRUE(p.issuers[index] < wait || p.program.work[index].stream != command.stream ||
                            p.times.work[index].start >= p.eventTime(wait));
            }
        }
    });
}

TEST(SchedulerRules, ASynchronizeOutlastsWhatItCovers)
{
    forEachProgram([](const RandomProgram& p) {
        for (CommandIndex index = 0; index < p.program.commands.size(); ++index) {
            const HostCommand& command = p.program.commands[index];
            const Time covered = command.await == Await::Device   ? p.endOfWorkBefore(index)
                                 : command.await == Await::Stream ? p.endOfWorkBefore(index, command.stream)
                                 : command.await == Await::Event && p.program.threadCount == 1
                                     ? p.eventTime(index)
                                     : Time{};
            EXPECT_GE(p.times.commands[index].end, covered);
        }
    });
}

TEST(SchedulerRules, AnEngineOrCallbackThreadServesOneAtATime)
{
    forEachProgram([](const RandomProgram& p) {
        p.forEachPairInOrder([&](WorkIndex a, WorkIndex b) {
            const std::uint32_t server = p.program.work[a].server;
            EXPECT_FALSE(server != noIndex && server == p.program.work[b].server &&
                         p.times.work[a].overlaps(p.times.work[b]));
        });
    });
}

TEST(SchedulerRules, NoStreamHasMoreUnfinishedLaunchesThanItsQueueHolds)
{
    forEachProgram([](const RandomProgram& p) {
        std::vector<std::uint32_t> unfinished(p.program.work.size(), 1);
        p.forEachPairInOrder([&](WorkIndex a, WorkIndex b) {
            const bool counts = p.program.work[a].stream == p.program.work[b].stream &&
                                p.times.work[a].end > p.times.commands[p.issuers[b]].end;
            unfinished[b] += counts ? 1 : 0;
        });
        // Threads that launch into one stream at the same moment can each take the last place.
        EXPECT_LE(std::ranges::max(unfinished), p.program.launchQueueDepth + p.program.threadCount - 1);
    });
}

/// The kernels that lie wholly inside a stretch of time cannot have used more than the SMs had to give in it.
TEST(SchedulerRules, KernelsNeverUseMoreThanTheSmsHold)
{
    constexpr std::array limits{&Resources::blocks, &Resources::threads, &Resources::registers,
                                &Resources::sharedBytes};
    forEachProgram([&](const RandomProgram& p) {
        std::vector<std::pair<Interval, Resources>> uses;
        for (WorkIndex index = 0; index < p.program.work.size(); ++index) {
            const Work& work = p.program.work[index];
            if (work.footprint == noIndex)
                continue;
            const Footprint& footprint = p.program.footprints[work.footprint];
            const std::int64_t waves = (work.blocks + footprint.blocksThatFit - 1) / footprint.blocksThatFit;
            uses.emplace_back(p.times.work[index], Resources{});
            uses.back().second.add(footprint.block, work.blocks * (work.duration / waves).count());
        }
        std::ranges::sort(uses, {}, [](const auto& use) { return use.first.end; });
        for (const auto& opening : uses) {
            Resources used;
            for (const auto& [time, use] : uses) {
                if (time.start < opening.first.start)
                    continue;
                used.add(use, 1);
                for (const auto limit : limits)
                    ASSERT_LE(used.*limit,
                              p.program.gpus[0].*limit * (time.end - opening.first.start).count());
            }
        }
    });
}

TEST(SchedulerRules, ALaterStartMovesEverythingAlike)
{
    forEachProgram([](const RandomProgram& p) {
        Schedule later = schedule(p.program, Time{1h});
        for (Interval& time : later.work)
            time = {time.start - 1h, time.end - 1h};
        EXPECT_EQ(later.work, p.times.work);
    });
}

} // namespace
} // namespace streamscope::test

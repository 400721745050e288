#include "steps/launched_work.h"

#include "base/sorting.h"
#include "trace/operators.h"
#include "trace/range_kinds.h"

#include <utility>

namespace streamscope {
namespace {

constexpr Interval nothingYet{Time::max(), Time::min()};

void widen(Interval& hull, Interval time)
{
    hull = {std::min(hull.start, time.start), std::max(hull.end, time.end)};
}

Interval commonPart(Interval a, Interval b)
{
    const Time start = std::max(a.start, b.start);
    return {start, std::max(start, std::min(a.end, b.end))};
}

struct Launch {
    Time time;
    SpanId work;
};

/// Launches in order of time, with running totals, so that a range costs the same however much it holds.
class Ledger {
public:
    Ledger() = default;
    Ledger(const Trace& trace, std::vector<Launch> launches, const std::stop_token& stop)
        : m_launches(std::move(launches))
    {
        sortBy(m_launches, std::mem_fn(&Launch::time), stop);
        m_totals.reserve(m_launches.size() + 1);
        for (const Launch& launch : m_launches)
            m_totals.push_back(m_totals.back() + trace.time(launch.work).length());
    }

    std::span<const Launch> all() const { return m_launches; }
    std::span<const Launch> in(Interval time) const
    {
        return all().first(placeOf(time.end)).subspan(placeOf(time.start));
    }
    Duration gpuIn(Interval time) const
    {
        return m_totals[placeOf(time.end)] - m_totals[placeOf(time.start)];
    }

private:
    std::size_t placeOf(Time time) const
    {
        return std::ranges::lower_bound(m_launches, time, {}, &Launch::time) - m_launches.begin();
    }

    std::vector<Launch> m_launches;
    std::vector<Duration> m_totals{Duration{}};
};

struct Thread {
    LaneId lane = LaneId::None;
    std::vector<SpanId> ranges;
    std::vector<Launch> unsorted;
    Ledger launches;
    Ledger lent; ///< Those that count for the leading thread too.
    Interval active = nothingYet;
    bool marksSteps = false;
};

struct Process {
    std::vector<Thread*> threads;
    Interval covered = nothingYet;
};

/// A stretch that a row's ranges cover on one thread.
struct Piece {
    std::uint32_t row;
    Interval time;
};

class RangeAdder {
public:
    RangeAdder(const Trace& trace, const std::vector<bool>& isCovered, SpanTable& table,
               const std::stop_token& stop)
        : m_trace(trace),
          m_isCovered(isCovered),
          m_table(table),
          m_stop(stop),
          m_threads(trace.catalog().lanes().size()),
          m_isOwned(trace.spanCount()),
          m_reaches(table.rows.size())
    {
    }

    std::vector<SpanId> add(std::span<const SpanId> work, Grouping grouping)
    {
        gather(work);
        for (const Process& process : m_processes | std::views::values)
            addProcess(process, grouping == Grouping::Range ? leaderOf(process) : nullptr);
        std::vector<SpanId> outside;
        std::ranges::copy_if(work, std::back_inserter(outside),
                             [this](SpanId id) { return !m_isOwned[indexOf(id)]; });
        return outside;
    }

private:
    /// How far a row's ranges have come, on the thread that last had one.
    struct Reach {
        LaneId lane = LaneId::None;
        Time end;
    };

    std::uint32_t rowOf(SpanId span) const { return m_table.rowOfDetail[indexOf(m_trace.detailId(span))]; }

    void gather(std::span<const SpanId> work)
    {
        std::vector<Interval> covered(m_threads.size(), nothingYet);
        for (const SpanId id : m_trace.spanIds()) {
            throwIfStopped(m_stop);
            if (rowOf(id) == noIndex && m_trace.kind(id) != SpanKind::Call)
                continue;
            Thread& thread = m_threads[indexOf(m_trace.laneId(id))];
            thread.lane = m_trace.laneId(id);
            widen(thread.active, m_trace.time(id));
            if (m_isCovered[indexOf(id)])
                widen(covered[indexOf(thread.lane)], m_trace.time(id));
            if (rowOf(id) != noIndex) {
                thread.ranges.push_back(id);
                thread.marksSteps |= isProfilerStep(m_trace.name(id));
            }
        }
        for (const SpanId id : work) {
            if (const SpanId call = m_trace.callOf(id); call != SpanId::None)
                m_threads[indexOf(m_trace.laneId(call))].unsorted.push_back({middleOf(m_trace, call), id});
        }
        for (Thread& thread : m_threads) {
            if (thread.lane == LaneId::None)
                continue;
            sortBy(thread.ranges, outerFirst(m_trace), m_stop);
            thread.launches = Ledger{m_trace, std::move(thread.unsorted), m_stop};
            Process& process = m_processes[m_trace.catalog().lane(thread.lane).process];
            process.threads.push_back(&thread);
            widen(process.covered, covered[indexOf(thread.lane)]);
        }
    }

    /// The thread that marks the steps. Or else the main one, unless it only set things up. Or else the one
    /// that is at work for longest.
    Thread* leaderOf(const Process& process) const
    {
        const auto lengthOf = [](const Thread* thread) { return thread->active.length(); };
        const Duration longest = lengthOf(std::ranges::max(process.threads, {}, lengthOf));
        return std::ranges::max(process.threads, {}, [&](const Thread* thread) {
            const Lane& lane = m_trace.catalog().lane(thread->lane);
            const bool isMain = std::cmp_equal(lane.number, indexOf(lane.process));
            return std::tuple{thread->marksSteps, isMain && lengthOf(thread) >= longest / 2,
                              lengthOf(thread)};
        });
    }

    void addProcess(const Process& process, Thread* leader)
    {
        std::vector<Piece> ofLeader;
        if (leader != nullptr) {
            std::vector<Launch> all{leader->launches.all().begin(), leader->launches.all().end()};
            for (Thread* thread : process.threads) {
                if (thread != leader) {
                    thread->lent = lentBy(*thread, *leader);
                    all.insert(all.end(), thread->lent.all().begin(), thread->lent.all().end());
                }
            }
            leader->launches = Ledger{m_trace, std::move(all), m_stop};
            addTimes(*leader, process.covered, [&ofLeader](Piece piece) { ofLeader.push_back(piece); });
            sortBy(ofLeader, std::mem_fn(&Piece::row), m_stop);
        }
        for (const Thread* thread : process.threads) {
            if (thread == leader)
                continue;
            addTimes(*thread, process.covered,
                     [&](Piece piece) { countOnce(piece, thread->lent, ofLeader); });
            addOwnTimes(*thread);
        }
        // Last, because a thread's own ranges are the inner ones.
        if (leader != nullptr)
            addOwnTimes(*leader);
    }

    Ledger lentBy(const Thread& thread, const Thread& leader) const
    {
        std::vector<Launch> lent;
        const auto lend = [&](Interval time) {
            std::ranges::copy(thread.launches.in(time), std::back_inserter(lent));
        };
        Time done = Time::min();
        for (const SpanId range : thread.ranges) {
            if (m_trace.end(range) <= done)
                continue;
            const Time start = std::max(done, m_trace.start(range));
            lend({done, start});
            if (leader.launches.in(m_trace.time(range)).empty())
                lend({start, m_trace.end(range)});
            done = m_trace.end(range);
        }
        lend({done, Time::max()});
        return {m_trace, std::move(lent), m_stop};
    }

    void addTimes(const Thread& thread, Interval covered, const std::function<void(Piece)>& onPiece)
    {
        for (const SpanId range : thread.ranges) {
            throwIfStopped(m_stop);
            const Interval time = m_trace.time(range);
            if (!m_isCovered[indexOf(range)] && thread.launches.in(time).empty())
                continue;
            TableRow& row = m_table.rows[rowOf(range)];
            ++row.count;
            Reach& reach = m_reaches[rowOf(range)];
            const Time start = reach.lane == thread.lane ? std::max(time.start, reach.end) : time.start;
            if (start >= time.end)
                continue;
            reach = {thread.lane, time.end};
            const Interval fresh{start, time.end};
            row.host += commonPart(fresh, covered).length();
            row.gpu += thread.launches.gpuIn(fresh);
            onPiece({rowOf(range), fresh});
        }
    }

    /// Takes back what the leader's ranges of the same row have counted already.
    void countOnce(Piece piece, const Ledger& lent, std::span<const Piece> ofLeader)
    {
        const auto endOf = [](const Piece& other) { return std::pair{other.row, other.time.end}; };
        for (auto other =
                 std::ranges::upper_bound(ofLeader, std::pair{piece.row, piece.time.start}, {}, endOf);
             other != ofLeader.end() && other->row == piece.row && other->time.start < piece.time.end;
             ++other)
            m_table.rows[piece.row].gpu -= lent.gpuIn(commonPart(piece.time, other->time));
    }

    void addOwnTimes(const Thread& thread)
    {
        std::vector<SpanId> open;
        auto next = thread.ranges.begin();
        for (const auto [time, work] : thread.launches.all()) {
            throwIfStopped(m_stop);
            for (; next != thread.ranges.end() && m_trace.start(*next) <= time; ++next)
                open.push_back(*next);
            while (!open.empty() && m_trace.end(open.back()) <= time)
                open.pop_back();
            if (!open.empty() && !m_isOwned[indexOf(work)]) {
                m_isOwned[indexOf(work)] = true;
                m_table.rows[rowOf(open.back())].ownGpu += m_trace.time(work).length();
            }
        }
    }

    const Trace& m_trace;
    const std::vector<bool>& m_isCovered;
    SpanTable& m_table;
    const std::stop_token& m_stop;
    std::vector<Thread> m_threads;
    std::map<ProcessId, Process> m_processes;
    std::vector<bool> m_isOwned;
    std::vector<Reach> m_reaches;
};

} // namespace

std::vector<SpanId> addRanges(const Trace& trace, const std::vector<bool>& isCovered,
                              std::span<const SpanId> work, Grouping grouping, SpanTable& table,
                              const std::stop_token& stop)
{
    if (table.rows.empty())
        return {work.begin(), work.end()};
    return RangeAdder{trace, isCovered, table, stop}.add(work, grouping);
}

} // namespace streamscope

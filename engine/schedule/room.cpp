#include "schedule/room.h"

#include <ranges>

namespace streamscope {
namespace {

/// Each kernel that starts amid another splits a batch, so their number would grow without end.
constexpr std::size_t mostBatchesKept = 4;

/// Runs as many whole rounds of the running batches as finish before `limit` and leave a block to place.
void skipRounds(std::span<Room::Batch> batches, std::int64_t running, Duration blockTime, Time limit,
                std::int64_t& waiting)
{
    if (waiting <= running || limit < batches.back().end)
        return;
    std::int64_t rounds = (waiting - 1) / running;
    if (limit != Time::max())
        rounds = std::min(rounds, (limit - batches.back().end) / blockTime + 1);
    for (Room::Batch& batch : batches)
        batch.end += blockTime * rounds;
    waiting -= running * rounds;
}

} // namespace

/// How many blocks of one kind fit beside the holds. A plain pool would add up the scraps that a full SM has
/// left into room for more, so blocks too large for those scraps count against whole places as well.
class Room::Vacancy {
public:
    Vacancy(const Room& room, const Footprint& footprint) : m_footprint(footprint), m_free(room.m_free)
    {
        if (footprint.leftOver == 0)
            return;
        for (const Hold& hold : room.m_holds)
            m_bulk += bulkOf(hold);
    }

    void release(const Hold& hold)
    {
        m_free.add(hold.taken, 1);
        m_bulk -= bulkOf(hold);
    }

    std::int64_t blocks(std::int64_t most) const
    {
        const std::int64_t each = m_footprint.block.of(m_footprint.limit);
        const std::int64_t displaced = m_bulk == 0 ? 0 : (m_bulk + each - 1) / each;
        return m_free.timesHolding(m_footprint.block, std::min(most, m_footprint.blocksThatFit - displaced));
    }

private:
    std::int64_t bulkOf(const Hold& hold) const
    {
        const std::int64_t taken = hold.taken.of(m_footprint.limit);
        return m_footprint.leftOver > 0 && taken > m_footprint.leftOver * hold.taken.blocks ? taken : 0;
    }

    const Footprint& m_footprint;
    Resources m_free;
    std::int64_t m_bulk = 0;
};

Duration Room::blockTime(Duration alone, std::int64_t blocks, const Footprint& footprint)
{
    if (blocks > footprint.blocksThatFit)
        alone /= footprint.wavesOf(blocks);
    return std::max(alone, Duration{1});
}

void Room::plan(Time ready, std::int64_t blocks, const Footprint& footprint, Duration blockTime,
                Placement& placement) const
{
    std::vector<Batch>& batches = placement.batches;
    batches.clear();
    placement.admittedBy = ready < m_lastBlockStart ? m_lastOwner : noIndex;
    placement.crowdedBy = noIndex;
    Time now = std::max(ready, m_lastBlockStart);
    Vacancy vacancy{*this, footprint};
    auto hold = m_holds.rbegin();
    std::int64_t waiting = blocks;
    std::int64_t running = 0;
    while (true) {
        for (; hold != m_holds.rend() && hold->end <= now; ++hold) {
            vacancy.release(*hold);
            if (waiting == blocks && hold->end > ready)
                placement.admittedBy = hold->owner;
        }
        for (; !batches.empty() && batches.front().end <= now; batches.erase(batches.begin()))
            running -= batches.front().blocks;
        const bool alone = hold == m_holds.rend();
        const std::int64_t wanted = std::min(waiting, footprint.blocksThatFit - running);
        const std::int64_t placed = alone ? wanted : vacancy.blocks(wanted + running) - running;
        if (placed > 0) {
            if (waiting == blocks)
                placement.time.start = now;
            if (placed < wanted)
                placement.crowdedBy = m_holds.front().owner;
            batches.push_back({now + blockTime, placed});
            running += placed;
            waiting -= placed;
        }
        if (waiting == 0)
            break;
        now = alone ? Time::max() : hold->end;
        if (running > 0) {
            skipRounds(batches, running, blockTime, now, waiting);
            now = std::min(now, batches.front().end);
        }
    }
    placement.lastBlockStart = now;
    placement.time.end = batches.back().end;
}

void Room::commit(const Placement& placement, const Footprint& footprint, WorkIndex owner)
{
    m_lastBlockStart = placement.lastBlockStart;
    m_lastOwner = owner;
    for (; !m_holds.empty() && m_holds.back().end <= m_lastBlockStart; m_holds.pop_back())
        m_free.add(m_holds.back().taken, 1);

    const std::vector<Batch>& batches = placement.batches;
    const std::size_t stride = (batches.size() + mostBatchesKept - 1) / mostBatchesKept;
    for (std::size_t first = 0; first < batches.size(); first += stride) {
        // Merged batches end with the latest, so the GPU is never taken for emptier than it is.
        Hold merged{.owner = owner};
        for (std::size_t at = first; at < std::min(first + stride, batches.size()); ++at) {
            merged.end = batches[at].end;
            merged.taken.add(footprint.block, batches[at].blocks);
        }
        m_free.add(merged.taken, -1);
        m_holds.insert(std::ranges::upper_bound(m_holds, merged.end, std::greater{}, &Hold::end), merged);
    }
}

std::pair<Time, std::int64_t> Room::opening(Time ready, const Footprint& footprint) const
{
    Time now = std::max(ready, m_lastBlockStart);
    Vacancy vacancy{*this, footprint};
    for (const Hold& hold : m_holds | std::views::reverse) {
        if (hold.end > now) {
            if (const std::int64_t fitting = vacancy.blocks(footprint.blocksThatFit); fitting > 0)
                return {now, fitting};
            now = hold.end;
        }
        vacancy.release(hold);
    }
    return {now, footprint.blocksThatFit};
}

std::vector<bool> gpusThatCanFill(const Program& program)
{
    // A stream runs one kernel at a time, so its largest is the most that it takes.
    std::vector<double> largest(program.streams.size());
    for (const Work& work : program.work) {
        if (work.footprint != noIndex) {
            const double share =
                work.blocks / static_cast<double>(program.footprints[work.footprint].blocksThatFit);
            largest[work.stream] = std::max(largest[work.stream], share);
        }
    }
    std::vector<double> taken(program.gpus.size());
    std::vector<bool> canFill(program.gpus.size());
    for (StreamSlot slot = 0; slot < largest.size(); ++slot) {
        const std::uint32_t gpu = program.streams[slot].gpu;
        // Half, because blocks of different shapes do not pack an SM fully.
        if (largest[slot] > 0 && taken[gpu] > 0 && taken[gpu] + largest[slot] > 0.5)
            canFill[gpu] = true;
        taken[gpu] += largest[slot];
    }
    return canFill;
}

} // namespace streamscope

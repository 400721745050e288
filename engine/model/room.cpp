#include "model/room.h"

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

Duration Room::blockTime(Duration alone, std::int64_t blocks, const Footprint& footprint)
{
    if (blocks > footprint.blocksThatFit)
        alone /= (blocks + footprint.blocksThatFit - 1) / footprint.blocksThatFit;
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
    Resources free = m_free;
    auto hold = m_holds.rbegin();
    std::int64_t waiting = blocks;
    std::int64_t running = 0;
    while (true) {
        for (; hold != m_holds.rend() && hold->end <= now; ++hold) {
            free.add(hold->taken, 1);
            if (waiting == blocks && hold->end > ready)
                placement.admittedBy = hold->owner;
        }
        for (; !batches.empty() && batches.front().end <= now; batches.erase(batches.begin()))
            running -= batches.front().blocks;
        const bool alone = hold == m_holds.rend();
        const std::int64_t wanted = std::min(waiting, footprint.blocksThatFit - running);
        const std::int64_t placed =
            alone ? wanted : std::min(wanted, free.timesHolding(footprint.block) - running);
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

std::pair<Time, std::int64_t> Room::opening(Time ready, const Footprint& footprint, WorkIndex owner) const
{
    Time now = std::max(ready, m_lastBlockStart);
    Resources free = m_free;
    // Pooled, the SMs would seem to hold more of one kernel's blocks than they do one by one.
    std::int64_t allowed = footprint.blocksThatFit;
    for (const Hold& hold : m_holds)
        allowed -= hold.owner == owner ? hold.taken.blocks : 0;
    for (const Hold& hold : m_holds | std::views::reverse) {
        if (hold.end > now) {
            if (const std::int64_t fitting = std::min(free.timesHolding(footprint.block), allowed);
                fitting > 0)
                return {now, fitting};
            now = hold.end;
        }
        free.add(hold.taken, 1);
        allowed += hold.owner == owner ? hold.taken.blocks : 0;
    }
    return {now, footprint.blocksThatFit};
}

} // namespace streamscope

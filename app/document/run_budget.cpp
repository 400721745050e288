#include "document/run_budget.h"

#include "workload/workload_size.h"

namespace streamscope {
namespace {

// A span's columns, links and place in a row; a lane's rows and figures; and what a Run adds to each.
constexpr std::size_t bytesOfSpan = 48;
constexpr std::size_t bytesOfLane = 512;
constexpr Bytes smallestTrace = kibibyte * 4;

Bytes memoryOf(const Trace& trace)
{
    const Catalog& catalog = trace.catalog();
    std::size_t size = trace.spanCount() * bytesOfSpan + catalog.lanes().size() * bytesOfLane +
                       catalog.details().size_bytes() + trace.memoryChanges().size_bytes() +
                       trace.poolStates().size_bytes() + trace.info().workload.size();
    for (const std::string& text : catalog.strings())
        size += sizeof(std::string) + text.size();
    return smallestTrace + bytesOf(size);
}

/// The passes that only a comparison's spread needs.
Bytes memoryOfSparePasses(const RunEntry& entry)
{
    Bytes size;
    for (const TracePtr& pass : entry.passes) {
        if (pass != entry.run->sharedTrace())
            size += memoryOf(*pass);
    }
    return size;
}

Bytes memoryOf(const RunEntry& entry)
{
    Bytes size = memoryOfSparePasses(entry) + (entry.workload ? memoryOf(*entry.workload) : Bytes{});
    // A run's summaries and profiles take about as much again as its trace.
    for (const RunPtr& run : {entry.run, entry.running, entry.history, entry.prediction})
        size += run ? memoryOf(run->trace()) * 2 : Bytes{};
    return size;
}

/// In the order in which they go.
std::vector<RunNumber> dispensableRuns(const Session& session)
{
    const RunEntry* shown = session.current();
    std::vector<const RunEntry*> entries;
    for (const RunEntry& entry : session.entries()) {
        const bool isInUse =
            entry.isLive || &entry == session.pinned() ||
            (shown != nullptr && (entry.number == shown->number || entry.number == shown->predecessor));
        if (entry.wasRunHere && !isInUse)
            entries.push_back(&entry);
    }
    std::ranges::sort(entries, {},
                      [](const RunEntry* entry) { return std::pair{!entry->isOfLive, entry->lastShown}; });
    std::vector<RunNumber> numbers;
    std::ranges::transform(entries, std::back_inserter(numbers), &RunEntry::number);
    return numbers;
}

} // namespace

Bytes memoryOfLabRuns(const Session& session)
{
    Bytes size;
    for (const RunEntry& entry : session.entries())
        size += entry.wasRunHere ? memoryOf(entry) : Bytes{};
    return size;
}

std::size_t keepWithin(Bytes budget, Session& session)
{
    Bytes kept = memoryOfLabRuns(session);
    if (kept <= budget)
        return 0;
    const std::vector<RunNumber> dispensable = dispensableRuns(session);
    for (const RunNumber number : dispensable) {
        const RunEntry& entry = *session.find(number);
        if (kept <= budget || !entry.isOfLive || entry.passes.empty())
            continue;
        kept = kept - memoryOfSparePasses(entry);
        session.change(number, [](RunEntry& thinned) { thinned.passes.clear(); });
    }
    std::size_t removed = 0;
    for (; removed < dispensable.size() && kept > budget; ++removed) {
        kept = kept - memoryOf(*session.find(dispensable[removed]));
        session.remove(dispensable[removed]);
    }
    return removed;
}

} // namespace streamscope

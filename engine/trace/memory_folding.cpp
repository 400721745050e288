#include "trace/memory_folding.h"

#include <map>

namespace streamscope {
namespace {

/// `combine(folded, next)` takes one more record of a GPU into those before it.
template <typename Record>
void fold(std::vector<Record>& records, Time time, auto combine)
{
    std::map<DeviceId, Record> folded;
    for (const Record& record : records) {
        if (record.time >= time)
            continue;
        if (const auto [entry, added] = folded.try_emplace(record.device, record); !added)
            combine(entry->second, record);
    }
    std::erase_if(records, [time](const Record& record) { return record.time < time; });
    for (auto& [device, record] : folded) {
        record.time = time;
        records.insert(records.begin(), record);
    }
}

} // namespace

void foldBefore(std::vector<MemoryChange>& changes, Time time)
{
    fold(changes, time, [](MemoryChange& sum, const MemoryChange& next) { sum.change += next.change; });
}

void foldBefore(std::vector<PoolState>& states, Time time)
{
    fold(states, time, [](PoolState& latest, const PoolState& next) {
        if (next.time >= latest.time)
            latest = next;
    });
}

} // namespace streamscope

#include "trace/memory_folding.h"

#include <map>
#include <ranges>

namespace streamscope {
namespace {

/// `combine(folded, next)` takes one more record into those before it that have the same GPU and `owner`.
template <typename Record, typename Owner>
void fold(std::vector<Record>& records, Time time, Owner Record::* owner, auto combine)
{
    std::map<std::pair<DeviceId, Owner>, Record> folded;
    for (const Record& record : records) {
        if (record.time >= time)
            continue;
        if (const auto [entry, added] = folded.try_emplace({record.device, record.*owner}, record); !added)
            combine(entry->second, record);
    }
    std::erase_if(records, [time](const Record& record) { return record.time < time; });
    for (auto& [key, record] : folded)
        record.time = time;
    const auto sums = folded | std::views::values;
    records.insert(records.begin(), sums.begin(), sums.end());
}

} // namespace

void foldBefore(std::vector<MemoryChange>& changes, Time time)
{
    fold(changes, time, &MemoryChange::site,
         [](MemoryChange& sum, const MemoryChange& next) { sum.change += next.change; });
}

void foldBefore(std::vector<PoolState>& states, Time time)
{
    fold(states, time, &PoolState::holder, [](PoolState& latest, const PoolState& next) {
        if (next.time >= latest.time)
            latest = next;
    });
}

} // namespace streamscope

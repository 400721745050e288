#pragma once

#include "trace/recorder_costs.h"

#include <atomic>

namespace streamscope {

/// The mean time that this program's threads spend around a kept call: on its site, and in the calls before
/// it that were not kept. Any thread may use it.
class SiteCosts {
public:
    void add(CallRole role, Duration time)
    {
        // The thread was interrupted, or it met code for the first time, which steady steps do not.
        if (time > std::chrono::microseconds{50})
            return;
        Sum& sum = m_sums[indexOf(siteCostKindOf(role)) - indexOf(CostKind::QueueingSite)];
        sum.nanoseconds.fetch_add(time.count(), std::memory_order_relaxed);
        sum.count.fetch_add(1, std::memory_order_relaxed);
    }

    std::vector<RecorderCost> means() const
    {
        std::vector<RecorderCost> costs;
        for (std::size_t kind = indexOf(CostKind::QueueingSite); const Sum& sum : m_sums) {
            if (const std::int64_t count = sum.count; count > 0)
                costs.push_back({std::string{enumNames<CostKind>[kind]}, Duration{sum.nanoseconds / count}});
            ++kind;
        }
        return costs;
    }

private:
    struct Sum {
        std::atomic<std::int64_t> nanoseconds = 0;
        std::atomic<std::int64_t> count = 0;
    };
    std::array<Sum, 3> m_sums;
};

} // namespace streamscope

#pragma once

#include "explain/recording.h"

#include <map>

namespace streamscope {

/// Finds the work that ended just before a moment, which is how a wait that nothing records shows itself.
class WorkEnds {
public:
    explicit WorkEnds(const Recording& recording)
    {
        for (WorkIndex index = 0; index < recording.work.size(); ++index) {
            const RecordedWork& work = recording.work[index];
            m_ends[recording.processOf(work.command)].emplace_back(work.time.end, index);
        }
        for (auto& [process, ends] : m_ends) {
            if (!std::ranges::is_sorted(ends))
                std::ranges::stable_sort(ends);
        }
    }

    /// The last to end within `time`, both ends included, of the work before `limit` in order of issue.
    WorkIndex latestIn(ProcessId process, Interval time, WorkIndex limit) const
    {
        const auto found = m_ends.find(process);
        if (found == m_ends.end())
            return noIndex;
        const auto& ends = found->second;
        auto end = std::ranges::upper_bound(ends, std::pair{time.end, noIndex});
        for (int tried = 0; end != ends.begin() && (--end)->first >= time.start && tried < reach; ++tried) {
            if (end->second < limit)
                return end->second;
        }
        return noIndex;
    }

private:
    static constexpr int reach = 32;

    std::map<ProcessId, std::vector<std::pair<Time, WorkIndex>>> m_ends;
};

} // namespace streamscope

#pragma once

#include "base/stopping.h"

#include <algorithm>
#include <functional>

namespace streamscope {

/// A stable sort that can be stopped, and is quick on what is nearly in order, as a trace's times are.
template <typename Range, typename Key>
void sortBy(Range& range, Key key, const std::stop_token& stop)
{
    const auto before = [&](const auto& a, const auto& b) { return key(a) < key(b); };
    const auto mergeAll = [&](const auto& self, auto first, auto last) -> void {
        constexpr std::ptrdiff_t betweenChecks = 4096;
        throwIfStopped(stop);
        if (last - first <= betweenChecks) {
            if (!std::is_sorted(first, last, before))
                std::stable_sort(first, last, before);
            return;
        }
        const auto middle = first + (last - first) / 2;
        self(self, first, middle);
        self(self, middle, last);
        std::inplace_merge(std::upper_bound(first, middle, *middle, before), middle,
                           std::lower_bound(middle, last, *(middle - 1), before), before);
    };
    mergeAll(mergeAll, range.begin(), range.end());
}

} // namespace streamscope

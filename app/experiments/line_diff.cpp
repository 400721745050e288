#include "experiments/line_diff.h"

namespace streamscope {

LineDiff diffLines(const QStringList& older, const QStringList& newer)
{
    const auto olderCount = static_cast<int>(older.size());
    const auto newerCount = static_cast<int>(newer.size());
    // The table takes memory by the square of the length, and a workload file may have thousands of steps.
    constexpr qsizetype mostCells = 4'000'000;
    if (older.size() * newer.size() > mostCells)
        return {};
    // The longest common subsequence of what is left of both from each pair of lines on.
    std::vector<std::vector<int>> common(olderCount + 1, std::vector<int>(newerCount + 1));
    for (int from = olderCount - 1; from >= 0; --from) {
        for (int to = newerCount - 1; to >= 0; --to)
            common[from][to] = older[from] == newer[to]
                                   ? common[from + 1][to + 1] + 1
                                   : std::max(common[from + 1][to], common[from][to + 1]);
    }

    LineDiff diff;
    for (int from = 0, to = 0; from < olderCount || to < newerCount;) {
        if (from < olderCount && to < newerCount && older[from] == newer[to]) {
            ++from;
            ++to;
        } else if (to < newerCount && (from == olderCount || common[from][to + 1] >= common[from + 1][to])) {
            diff.changed.push_back(to++);
        } else {
            ++from;
            const bool wasReplaced = !diff.changed.empty() && diff.changed.back() == to - 1;
            if (!wasReplaced && (diff.removedBefore.empty() || diff.removedBefore.back() != to))
                diff.removedBefore.push_back(to);
        }
    }
    return diff;
}

} // namespace streamscope

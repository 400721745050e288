#include "experiments/line_diff.h"

#include <edlib.h>

#include <span>

namespace streamscope {

LineDiff diffLines(const QStringList& older, const QStringList& newer)
{
    // The time grows with the square of the length, and a workload file may have thousands of steps.
    constexpr qsizetype mostPairs = 4'000'000;
    if (older.size() * newer.size() > mostPairs)
        return {};
    // edlib aligns bytes, so a hash stands for each line, and lines that it pairs are compared once more.
    std::string from;
    std::string to;
    const auto hash = [](const QString& line) { return static_cast<char>(qHash(line)); };
    std::ranges::transform(older, std::back_inserter(from), hash);
    std::ranges::transform(newer, std::back_inserter(to), hash);
    const EdlibAlignResult result =
        edlibAlign(to.data(), static_cast<int>(to.size()), from.data(), static_cast<int>(from.size()),
                   {.k = -1, .mode = EDLIB_MODE_NW, .task = EDLIB_TASK_PATH});

    LineDiff diff;
    for (int oldLine = 0, line = 0;
         const unsigned char edit : std::span(result.alignment, result.alignmentLength)) {
        if (edit == EDLIB_EDOP_DELETE)
            diff.removedBefore.insert(line);
        else if (edit == EDLIB_EDOP_INSERT || older[oldLine] != newer[line])
            diff.changed.insert(line);
        oldLine += edit != EDLIB_EDOP_INSERT ? 1 : 0;
        line += edit != EDLIB_EDOP_DELETE ? 1 : 0;
    }
    edlibFreeAlignResult(result);
    std::erase_if(diff.removedBefore,
                  [&](int line) { return diff.changed.contains(line - 1) || diff.changed.contains(line); });
    return diff;
}

} // namespace streamscope

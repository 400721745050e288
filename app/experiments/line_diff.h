#pragma once

#include <QStringList>

#include <vector>

namespace streamscope {

/// The fewest lines that turn one text into another. Both lists count lines of the newer text, from 0.
struct LineDiff {
    std::vector<int> changed;
    std::vector<int> removedBefore; ///< Where lines went and none took their place.
};

/// Empty for texts of more than about 2,000 lines.
LineDiff diffLines(const QStringList& older, const QStringList& newer);

} // namespace streamscope

#pragma once

#include <QStringList>

#include <set>

namespace streamscope {

/// The lines that turn one text into another. Both sets count lines of the newer text, from 0.
struct LineDiff {
    std::set<int> changed;
    std::set<int> removedBefore; ///< Where lines went and none took their place.
};

/// Empty for texts of more than about 2,000 lines.
LineDiff diffLines(const QStringList& older, const QStringList& newer);

} // namespace streamscope

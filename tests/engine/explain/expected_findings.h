#pragma once

#include "explain/explanation.h"

#include <gmock/gmock.h>

namespace streamscope {

void PrintTo(const Explanation& explanation, std::ostream* out); // NOLINT(readability-identifier-naming)

} // namespace streamscope

namespace streamscope::test {

/// How a finding's cost stands to its prediction.
enum class Gain : std::uint8_t {
    Alone,       ///< Its fix gains the cost.
    Joint,       ///< Its fix gains nothing until another cause is fixed too. The cost is its share.
    Unpredicted, ///< No fix is replayed. The cost is how long ready work waited.
};

struct Expected {
    Cause cause;
    Duration cost;
    Gain gain = Gain::Alone;
};

/// These findings, in this order, and no other finding or warning. Costs and predictions may be off by 1.5%
/// of the wall time, which is less than the least that is reported.
testing::Matcher<const Explanation&> findsOnly(std::vector<Expected> findings);

inline testing::Matcher<const Explanation&> findsOnly(Cause cause, Duration cost, Gain gain = Gain::Alone)
{
    return findsOnly({{cause, cost, gain}});
}

inline testing::Matcher<const Explanation&> findsNothing()
{
    return findsOnly({});
}

/// Within 3%.
testing::Matcher<std::optional<Duration>> isAbout(Duration expected);

} // namespace streamscope::test

#include "engine/explain/expected_findings.h"

#include "base/quantities.h"

#include <fmt/format.h>

namespace streamscope {

void PrintTo(const Explanation& explanation, std::ostream* out)
{
    *out << "a wall time of " << formatDuration(explanation.wall);
    for (const Finding& finding : explanation.findings) {
        *out << fmt::format("\n    {}, {}, {} waits: costs {}, predicts {}", nameOf(finding.cause),
                            nameOf(finding.confidence), finding.count, formatDuration(finding.lost),
                            finding.predictedWall ? formatDuration(*finding.predictedWall) : "nothing");
    }
    for (const std::string& warning : explanation.warnings)
        *out << "\n    warning: " << warning;
}

} // namespace streamscope

namespace streamscope::test {
namespace {

struct FindsOnly {
    using is_gtest_matcher = void;

    // NOLINTBEGIN(readability-identifier-naming): GoogleMock's names.
    bool MatchAndExplain(const Explanation& explanation, std::ostream*) const
    {
        const auto isNear = [&](std::optional<Duration> value, Duration right) {
            return value && std::abs(ratio(*value - right, explanation.wall)) <= 0.015;
        };
        const auto agrees = [&](const Finding& finding, const Expected& right) {
            if (finding.cause != right.cause || !isNear(finding.lost, right.cost) ||
                finding.evidence.empty() || finding.needs.empty() == (right.gain == Gain::Joint))
                return false;
            if (right.gain == Gain::Unpredicted)
                return !finding.predictedWall;
            return isNear(finding.predictedWall,
                          explanation.wall - (right.gain == Gain::Alone ? right.cost : Duration{}));
        };
        return explanation.hasWork && explanation.warnings.empty() &&
               std::ranges::equal(explanation.findings, expected, agrees);
    }

    void DescribeTo(std::ostream* out) const
    {
        constexpr auto gains = nameList("which its fix gains", "in a joint fix", "with no prediction");
        *out << (expected.empty() ? "has work, and no finding or warning" : "has no warning, and only");
        for (const Expected& finding : expected) {
            *out << fmt::format("\n    {}: costs {}, {}", nameOf(finding.cause), formatDuration(finding.cost),
                                gains.at(indexOf(finding.gain)));
        }
    }

    void DescribeNegationTo(std::ostream* out) const { DescribeTo(&(*out << "not: ")); }
    // NOLINTEND(readability-identifier-naming)

    std::vector<Expected> expected;
};

} // namespace

testing::Matcher<const Explanation&> findsOnly(std::vector<Expected> findings)
{
    return FindsOnly{std::move(findings)};
}

testing::Matcher<std::optional<Duration>> isAbout(Duration expected)
{
    return testing::Optional(
        testing::AllOf(testing::Ge(expected * 97 / 100), testing::Le(expected * 103 / 100)));
}

} // namespace streamscope::test

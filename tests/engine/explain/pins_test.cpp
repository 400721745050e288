#include "base/files.h"
#include "engine/explain/known_traces.h"
#include "explain/analysis.h"
#include "support/files.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

// What `explain` says of every known trace, less the prose. The pins are not right values: they make each
// change of a verdict a decision.
namespace streamscope::test {
namespace {

std::string nanosecondsText(std::optional<Duration> duration)
{
    return duration ? std::to_string(duration->count()) : "-";
}

std::string currentPins()
{
    std::string text = "# trace cause confidence count lost_ns predicted_wall_ns\n";
    forEachKnownTrace([&](const std::string& name, const TracePtr& trace) {
        const Explanation explanation = explain(trace);
        if (explanation.findings.empty())
            text += name + " none\n";
        for (const Finding& finding : explanation.findings) {
            text +=
                fmt::format("{} {} {} {} {} {}\n", name, nameOf(finding.cause), nameOf(finding.confidence),
                            finding.count, finding.lost.count(), nanosecondsText(finding.predictedWall));
        }
        if (explanation.predictedWallWithAll)
            text += fmt::format("{} together - - - {}\n", name, explanation.predictedWallWithAll->count());
    });
    return text;
}

/// Each trace's lines, in the findings' order.
std::map<std::string_view, std::vector<std::string_view>> byTrace(std::string_view pins)
{
    std::map<std::string_view, std::vector<std::string_view>> lines;
    for (const auto piece : pins | std::views::split('\n')) {
        const std::string_view line{piece.begin(), piece.end()};
        lines[line.substr(0, line.find(' '))].push_back(line);
    }
    return lines;
}

std::string differences(std::string_view pinned, std::string_view current)
{
    auto before = byTrace(pinned);
    auto after = byTrace(current);
    for (const std::string_view trace : std::views::keys(after))
        before.try_emplace(trace);
    std::string text;
    for (const auto& [trace, lines] : before) {
        if (lines == after[trace])
            continue;
        for (const std::string_view line : lines)
            text += fmt::format("- {}\n", line);
        for (const std::string_view line : after[trace])
            text += fmt::format("+ {}\n", line);
    }
    return text;
}

TEST(Pins, EveryLessonAndFixtureIsExplainedAsPinned)
{
    const std::filesystem::path file = sourcePath("tests/engine/explain/pins.txt");
    const std::string current = currentPins();
    const std::string changed = differences(readFile(file, mebibyte), current);
    if (std::getenv("STREAMSCOPE_REWRITE_PINS") != nullptr) {
        writeFile(file, current);
        GTEST_SKIP() << "Rewrote " << file;
    }
    EXPECT_TRUE(changed.empty()) << changed << "If all of that is meant, run this test again with "
                                 << "STREAMSCOPE_REWRITE_PINS=1.";
}

} // namespace
} // namespace streamscope::test

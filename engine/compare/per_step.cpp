#include "compare/per_step.h"

#include "trace/tolerances.h"

#include <fmt/format.h>

#include <cmath>

namespace streamscope {
namespace {

using Steady = RunSummary::Steady;

bool isNearOne(double factor)
{
    return factor > 1 / tolerance::slowStep && factor < tolerance::slowStep;
}

/// How many times as often `other` runs the kernels that both have: the median, by name. 1 if they share
/// none.
double workFactor(const Steady& model, const Steady& other)
{
    std::map<std::string_view, std::size_t> counts;
    for (const RunSummary::WorkTotal& work : model.work) {
        if (work.kind == SpanKind::Kernel)
            counts[work.name] = work.count;
    }
    std::vector<double> factors;
    for (const RunSummary::WorkTotal& work : other.work) {
        if (const auto known = counts.find(work.name); known != counts.end())
            factors.push_back(static_cast<double>(work.count) / static_cast<double>(known->second));
    }
    return factors.empty() ? static_cast<double>(other.count) / static_cast<double>(model.count)
                           : spreadOf(factors).median;
}

/// How many of the model's steps `other` is worth. A wait that is added or removed moves where unmarked work
/// is cut into steps, though the work is the same.
double stepsOf(const Steady& model, const Steady& other, ComparableRuns& runs)
{
    const auto note = [](std::vector<std::string>& notes, const std::string& text) {
        if (std::ranges::count(notes, text) == 0)
            notes.push_back(text);
    };
    const double moreSteps = static_cast<double>(other.count) / static_cast<double>(model.count);
    if (model.source != StepSource::Gpu && other.source != StepSource::Gpu)
        return static_cast<double>(other.count);
    const double moreWork = workFactor(model, other);
    if (model.areSingleLaunches && other.areSingleLaunches &&
        std::abs(moreSteps - 1) > tolerance::similarRound)
        note(runs.unlikeness, "The runs repeat one launch, and not equally often. Nothing marks a step, so a "
                              "longer run cannot be told from more work.");
    if (isNearOne(moreWork / moreSteps) || isNearOne(moreSteps))
        return static_cast<double>(other.count);
    if (!isNearOne(moreWork)) {
        note(runs.unlikeness, "The runs differ both in the number of their steps and in what a step "
                              "launches. Nothing marks a step, so the two may be cut differently.");
        return static_cast<double>(other.count);
    }
    note(
        runs.remarks,
        "The runs do the same work in steps of different sizes. The figures are for a step as it is before.");
    return moreWork * static_cast<double>(model.count);
}

void keepOneStep(RunSummary& run, const Steady& steady, double steps)
{
    const auto each = [steps](Duration time) { return std::chrono::round<Duration>(time / steps); };
    run.wall = each(steady.wall);
    run.hostBlocked = each(steady.hostBlocked);
    run.work = steady.work;
    for (RunSummary::WorkTotal& work : run.work) {
        work.time = each(work.time);
        work.count =
            static_cast<std::size_t>(std::max(std::llround(static_cast<double>(work.count) / steps), 1LL));
    }
    for (Finding& finding : run.findings)
        finding.lost = each(finding.lost);
    for (ProgramLine& line : run.lines)
        line.host = each(line.host);
    run.stepCount = steps;
}

} // namespace

double stepsWorth(const Steady& model, const Steady& other)
{
    ComparableRuns unreadNotes;
    return stepsOf(model, other, unreadNotes);
}

ComparableRuns perStep(std::span<const RunSummary> before, std::span<const RunSummary> after)
{
    ComparableRuns runs{{std::vector(before.begin(), before.end()), std::vector(after.begin(), after.end())}};
    auto all = runs.sides | std::views::join;
    const auto hasSteps = [](const RunSummary& run) { return run.steady.has_value(); };
    const std::optional<Steady>& model = before.front().steady;
    runs.arePerStep = std::ranges::all_of(all, hasSteps);
    if (!runs.arePerStep && std::ranges::any_of(all, hasSteps))
        runs.remarks.emplace_back("Not every run has steps, so the times are those of the whole runs.");
    for (RunSummary& run : all) {
        if (runs.arePerStep && model && run.steady)
            keepOneStep(run, *run.steady, stepsOf(*model, *run.steady, runs));
    }
    return runs;
}

} // namespace streamscope

#include "formats/overview_report.h"

#include "base/quantities.h"
#include "base/text.h"
#include "formats/rank_report.h"
#include "ranks/process_ranks.h"
#include "steps/settings.h"
#include "trace/statistics.h"
#include "trace/tolerances.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

constexpr std::size_t mostGpusListed = 8;
constexpr std::size_t mostSlowListed = 5;
constexpr std::size_t widestName = 60;

std::string shortened(std::string_view name)
{
    const std::string kept = fmt::format("{:.{}}", validUtf8(name), widestName);
    return kept.size() < name.size() ? kept + "…" : kept;
}

std::string startUpSentence(const Trace& trace, const Steps& steps)
{
    const Duration startUp = steps.startUp.length();
    const double share = ratio(startUp, trace.extent().length());
    if (share < tolerance::leastLoss && startUp < steps.mean())
        return {};
    // A profiler's window may open at any time, and its first moments are no start-up.
    const bool opensMidRun =
        trace.info().isFromOtherProfiler() &&
        std::ranges::any_of(trace.spanIds(),
                            [&](SpanId id) {
                                return trace.kind(id) == SpanKind::Kernel &&
                                       trace.callOf(id) == SpanId::None &&
                                       trace.start(id) < trace.extent().start + steps.mean();
                            }) &&
        std::ranges::count(trace.catalog().details(), SpanKind::Call, &SpanDetail::kind) > 0;
    if (steps.source == StepSource::ProfilerStep || opensMidRun || trace.evictedSpans() > 0 ||
        (trace.info().profiler == Profiler::PyTorch && startUp < 2 * steps.mean()))
        return fmt::format(" The {} before {} is left out.", formatDuration(startUp),
                           steps.steady.size() == 1 ? "it" : "the first");
    if (share <= 0.5)
        return fmt::format(" Start-up, {}, is left out.", formatDuration(startUp));
    return fmt::format(" Start-up, {}, most of the run, is left out.", formatDuration(startUp));
}

std::string budgetLine(std::string_view label, std::size_t width, auto shareOf)
{
    using enum BudgetPart;
    return fmt::format("{:<{}}   compute {}   communication {}   copies {}   idle {}", label, width,
                       formatShare(shareOf(Compute)), formatShare(shareOf(Communication)),
                       formatShare(shareOf(Copy)), formatShare(shareOf(Idle)));
}

std::string surplusText(const Surplus& surplus)
{
    const std::string time = formatDuration(surplus.time);
    const std::string name = shortened(surplus.name);
    switch (surplus.kind) {
    case Surplus::Kind::MoreWork:
        return fmt::format("{} of GPU work that the others lack (most in {})", time, name);
    case Surplus::Kind::LongerWork:
        return fmt::format("{} more in the same GPU work (most in {})", time, name);
    case Surplus::Kind::Calls: return fmt::format("{} more in CUDA calls (most in {})", time, name);
    case Surplus::Kind::HostTime: break;
    }
    return fmt::format("{} more on the host, {}", time, name.empty() ? "outside CUDA" : "in " + name);
}

std::string slowSentence(const Overview& overview)
{
    const SlowSteps& slow = overview.slow;
    std::vector<std::size_t> numbers;
    for (const std::size_t index : slow.indices | std::views::take(mostSlowListed))
        numbers.push_back(index + 1);
    const bool isOne = slow.indices.size() == 1;
    const std::string which =
        isOne ? fmt::format("Step {} is", numbers.front())
              : fmt::format("{} steps ({}{}) are", slow.indices.size(), fmt::join(numbers, ", "),
                            numbers.size() < slow.indices.size() ? ", …" : "");
    std::vector<std::string> surpluses;
    std::ranges::transform(slow.surpluses, std::back_inserter(surpluses), surplusText);
    return fmt::format(
        "{} slow, {} against {}{}.", which, formatDuration(slow.mean), formatDuration(slow.othersMean),
        surpluses.empty()
            ? ""
            : fmt::format(": {}{} has {}", slow.ranks.empty() ? "" : "on " + ranksText(slow.ranks) + ", ",
                          isOne ? "it" : "each", fmt::join(surpluses, ", and ")));
}

std::string largestText(const Overview& overview, BudgetPart part)
{
    std::vector<std::string> items;
    for (const WorkShare& work : overview.largest) {
        const double share = work.share * overview.shareOf(part);
        if (work.part != part || share < 0.005)
            continue;
        items.push_back(fmt::format("{} {}", shortened(work.label), formatShare(share)));
        if (work.bytes > Bytes{} && work.time > Duration{})
            items.back() += fmt::format(
                " ({}{} at {:.0f} GB/s)", formatBytes(Bytes{work.bytes.count() / overview.stepCount()}),
                overview.steps ? " a step" : "",
                static_cast<double>(work.bytes.count()) / static_cast<double>(work.time.count()));
    }
    return fmt::to_string(fmt::join(items, ", "));
}

std::string otherSettingsSentence(const Trace& trace, const Steps& steps)
{
    const SwapSet own = settingOf(trace, steps);
    std::vector<std::string> others;
    for (const SwapSet swaps : settingsOf(trace)) {
        if (const StepsPtr theirs = swaps == own ? nullptr : stepsUnder(trace, swaps, steps.rangeName))
            others.push_back(formatDuration(theirs->mean()) + settingPhrase(trace, *theirs));
    }
    return others.empty()
               ? ""
               : fmt::format("A step takes {}. --under chooses the setting.", fmt::join(others, ", and "));
}

} // namespace

std::string settingPhrase(const Trace& trace, const Steps& steps)
{
    if (settingsOf(trace).size() < 2 && (trace.evictedSpans() == 0 || trace.info().swaps.empty()))
        return {};
    const SwapSet swaps = settingOf(trace, steps);
    return (swaps.empty() ? " " : " under ") + swaps.label();
}

std::string stepSentence(const Trace& trace, const Overview& overview)
{
    if (const std::size_t settings = settingsOf(trace).size(); !overview.steps && settings > 1)
        return fmt::format("Wall time {}, under {} settings of the swaps in turn.",
                           formatDuration(overview.wall.length()), settings);
    const std::string alone =
        overview.unrecorded && ratio(*overview.unrecorded, overview.wall.length()) <= 0.99
            ? fmt::format(" About {} without the recorder.",
                          formatDuration(*overview.unrecorded / overview.stepCount()))
            : "";
    if (!overview.steps)
        return fmt::format("Wall time {}.{}{}", formatDuration(overview.wall.length()), alone,
                           overview.isMostlyStartUp ? " This run is mostly start-up, which these figures "
                                                      "include: a longer one would show its steps."
                                                    : "");
    const Steps& steps = *overview.steps;
    const std::string low = formatDuration(steps.p10);
    const std::string high = formatDuration(steps.p90);
    // A few odd steps can carry the mean out of the range.
    const std::string_view most = steps.mean() < steps.p10 || steps.mean() > steps.p90 ? "most " : "";
    return fmt::format("A step takes {}{} ({}{}{}).{}{}", formatDuration(steps.mean()),
                       settingPhrase(trace, steps),
                       counted(steps.steady.size(), steps.steady.size() == 1 ? "step" : "steady step"),
                       steps.source == StepSource::Range ? " of " + shortened(steps.rangeName)
                       : steps.areSingleLaunches         ? " of one launch"
                                                         : "",
                       steps.overlap ? ", side by side"
                       : low == high ? ""
                                     : fmt::format(", {}{} to {}", most, low, high),
                       alone, startUpSentence(trace, steps));
}

std::string gpuLabel(const GpuBudget& gpu)
{
    if (gpu.rank && gpu.isRanksOnlyGpu)
        return fmt::format("Rank {}", *gpu.rank);
    return fmt::format("GPU {}{}", indexOf(gpu.device), gpu.rank ? fmt::format(", rank {}", *gpu.rank) : "");
}

std::vector<GpuBudget> listedBudgets(const Overview& overview, std::size_t most)
{
    if (overview.budget.size() <= most)
        return overview.budget;
    const auto [busiest, idlest] =
        std::ranges::minmax(overview.budget, {}, [](const GpuBudget& gpu) { return gpu[BudgetPart::Idle]; });
    return {busiest, idlest};
}

std::vector<std::string> budgetLines(const Overview& overview)
{
    const std::vector<GpuBudget> listed = listedBudgets(overview, mostGpusListed);
    const std::string all =
        listed.size() < overview.budget.size() ? fmt::format("Mean of {}", overview.budget.size()) : "";
    std::size_t width = all.size();
    for (const GpuBudget& gpu : listed)
        width = std::max(width, gpuLabel(gpu).size());
    std::vector<std::string> lines;
    if (!all.empty())
        lines.push_back(
            budgetLine(all, width, [&overview](BudgetPart part) { return overview.shareOf(part); }));
    for (const GpuBudget& gpu : listed)
        lines.push_back(
            budgetLine(gpuLabel(gpu), width, [&gpu](BudgetPart part) { return gpu.shareOf(part); }));
    return lines;
}

std::vector<std::string> stepRemarks(const Overview& overview)
{
    std::vector<std::string> remarks;
    if (!overview.steps)
        return remarks;
    const SlowSteps& slow = overview.slow;
    if (ratio((slow.mean - slow.othersMean) * std::ssize(slow.indices), overview.wall.length()) >=
        tolerance::leastLoss)
        remarks.push_back(slowSentence(overview));
    for (const OtherLoop& loop : overview.steps->otherLoops) {
        remarks.push_back(fmt::format("Another loop comes {} these steps and is left out: {} rounds in {}.",
                                      loop.time.start < overview.wall.start ? "before" : "after", loop.count,
                                      formatDuration(loop.time.length())));
    }
    return remarks;
}

std::string boundSentence(const Overview& overview)
{
    if (overview.largest.empty())
        return {};
    const BudgetPart bound = overview.bound();
    const std::string share =
        fmt::format("{} of {}", formatShare(overview.shareOf(bound)), overview.steps ? "a step" : "the time");
    const std::string kernels = largestText(overview, BudgetPart::Compute);
    const std::string top = kernels.empty() ? "" : fmt::format(" The top kernels: {}.", kernels);
    switch (bound) {
    case BudgetPart::Compute: return fmt::format("It is bound by compute: kernels fill {}.{}", share, top);
    case BudgetPart::Communication:
        return fmt::format("It is bound by communication, which runs with no compute beside it for {}: {}.{}",
                           share, largestText(overview, bound), top);
    case BudgetPart::Copy:
        return fmt::format("It is bound by copies, which run with no kernel beside them for {}: {}.{}", share,
                           largestText(overview, bound), top);
    case BudgetPart::Idle: break;
    }
    return fmt::format("It is not bound by the GPU, which is idle for {}.{}", share, top);
}

std::string overviewText(const Trace& trace, const Overview& overview)
{
    std::string text = paragraph("", stepSentence(trace, overview));
    for (const std::string& line : budgetLines(overview))
        text += line + '\n';
    for (const std::string& remark : stepRemarks(overview))
        text += paragraph("", remark);
    for (const std::string& remark : rankRemarks(trace, overview))
        text += paragraph("", remark);
    const std::string others = overview.steps ? otherSettingsSentence(trace, *overview.steps) : "";
    return text + (others.empty() ? "" : paragraph("", others));
}

std::vector<std::string> caveatsOf(const Trace& trace, const Overview& overview)
{
    std::vector<std::string> caveats = caveatsOf(trace);
    if (overview.ranks)
        std::ranges::copy(overview.ranks->job->warnings, std::back_inserter(caveats));
    return caveats;
}

std::string paragraph(std::string_view lead, std::string_view text)
{
    constexpr std::size_t lineWidth = 110;
    const std::string safe = terminalSafe(text);
    std::string result{lead};
    std::size_t column = lead.size();
    for (const std::string_view word : split(safe, ' ')) {
        if (column > lead.size()) {
            const bool fits = column + 1 + word.size() <= lineWidth;
            result += fits ? " " : "\n" + std::string(lead.size(), ' ');
            column = fits ? column + 1 : lead.size();
        }
        result += word;
        column += word.size();
    }
    return result + '\n';
}

void writeSteps(JsonWriter& json, const Overview& overview)
{
    constexpr std::size_t mostSlowWritten = 1000;
    if (!overview.steps) {
        json.key("steps").null();
        return;
    }
    const Steps& steps = *overview.steps;
    json.key("steps").object([&] {
        json.key("source").value(nameOf(steps.source));
        json.key("range").value(steps.rangeName.empty() ? std::nullopt : std::optional{steps.rangeName});
        json.key("count").value(steps.steady.size());
        json.key("mean_ns").value(steps.mean());
        json.key("median_ns").value(steps.median);
        json.key("p90_ns").value(steps.p90);
        json.key("startup_ns").value(steps.startUp.length());
        json.key("unrecorded_mean_ns")
            .value(overview.unrecorded ? std::optional{*overview.unrecorded / overview.stepCount()}
                                       : std::nullopt);
        json.key("slow").array(overview.slow.indices | std::views::take(mostSlowWritten),
                               [&json](std::size_t index) { json.value(index + 1); });
        json.key("remarks").array(stepRemarks(overview));
        writeBudget(json, overview.budget);
    });
}

void writeBudget(JsonWriter& json, std::span<const GpuBudget> budget)
{
    json.key("budget").objects(budget, [&json](const GpuBudget& gpu) {
        json.key("device").value(indexOf(gpu.device));
        json.key("rank").value(gpu.rank);
        for (std::size_t part = 0; part < gpu.parts.size(); ++part)
            json.key(fmt::format("{}_ns", enumNames<BudgetPart>[part])).value(gpu.parts[part]);
    });
}

} // namespace streamscope

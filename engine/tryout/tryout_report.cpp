#include "tryout/tryout_report.h"

#include "base/quantities.h"
#include "explain/source_excerpt.h"
#include "formats/export/html_report.h"
#include "formats/overview_report.h"
#include "formats/shown_paths.h"
#include "protocol/program_title.h"
#include "trace/swap_periods.h"

#include <fmt/ranges.h>

namespace streamscope {
namespace {

constexpr std::string_view none = "-";

const TraceInfo& infoOf(const Tryout& tryout)
{
    return tryout.written().recording.trace->info();
}

std::string percent(double share)
{
    return fmt::format("{:.0f}%", 100 * share);
}

std::string dropsOf(SwapSet swaps)
{
    std::vector<std::string_view> sentences;
    for (const Swap swap : swaps.list()) {
        if (!keepsOrdering(swap))
            sentences.push_back(wordsOf(swap).drops);
    }
    return fmt::to_string(fmt::join(sentences, " "));
}

bool hasRun(const SwapTrial& trial)
{
    return trial.end != TrialEnd::Unfinished || trial.recording.trace;
}

std::string subjectOf(const SwapTrial& trial)
{
    return trial.swaps.empty() ? "As written" : "Under " + trial.swaps.label();
}

std::string failureText(const Tryout& tryout, const SwapTrial& trial, Audience audience)
{
    const bool quotes = audience == Audience::Screen;
    const std::string subject = subjectOf(trial) + (trial.swaps.empty() ? ", in a later run," : "");
    if (trial.end == TrialEnd::Hung)
        return subject + " the program took far longer than in its first run, and was ended.";
    if (trial.checkFailure)
        return fmt::format("{} the check failed.{}", subject, quotes ? " It " + *trial.checkFailure : "");
    const bool endsAlike = !trial.swaps.empty() && trial.exitStatus == tryout.written().exitStatus;
    return fmt::format("{} the program ended {}.{}", subject,
                       endsAlike || !trial.exitStatus ? "before the part that is timed"
                                                      : fmt::format("with status {}", *trial.exitStatus),
                       quotes && !trial.lastWords.empty() ? " Its last words: " + trial.lastWords : "");
}

std::string differenceText(const SwapTrial& trial, Audience audience)
{
    const OutputMatch& output = trial.output;
    const auto quoted = [](const std::string& line) { return line.empty() ? "nothing" : '"' + line + '"'; };
    if (audience == Audience::File || output.before == output.after)
        return subjectOf(trial) + " the output differs.";
    return fmt::format("{} the program printed {} in place of {}.", subjectOf(trial), quoted(output.after),
                       quoted(output.before));
}

void addUses(std::vector<std::string>& remarks, const SwapTrial& trial)
{
    for (const Swap swap : trial.recording.trace ? trial.swaps.list() : std::vector<Swap>{}) {
        const SwapUse* known = useOf(trial.recording.trace->info(), swap);
        const SwapUse use = known != nullptr ? *known : SwapUse{};
        const std::string remark =
            use.acted == 0 ? fmt::format("{} found nothing to act on: {}.", nameOf(swap), whyIdle(swap, use))
                           : fmt::format("{} {}.", nameOf(swap), doingsOf(use));
        if ((use.acted == 0 || use.passedThrough > 0) && std::ranges::count(remarks, remark) == 0)
            remarks.push_back(remark);
    }
}

std::string changeBlock(const SourceChange& change, const TraceInfo& info)
{
    std::string text = paragraph("   ", changeText(change));
    if (const auto source =
            change.stack.empty() ? std::nullopt : sourceAround(change.stack.front(), info.recordedAt)) {
        text += fmt::format("   {:>5} > {}\n", source->line, source->ownLine());
        text += source->caveat.empty() ? "" : paragraph("   ", source->caveat);
    }
    for (const std::string_view line : split(change.code, '\n'))
        text += line.empty() ? "" : fmt::format("           {}\n", terminalSafe(line));
    return text + (change.ordering.empty() ? "" : paragraph("   Take care: ", change.ordering));
}

void writeNames(JsonWriter& json, SwapSet swaps)
{
    json.key("swaps").array(swaps.list(), [&json](Swap swap) { json.value(nameOf(swap)); });
}

void writeTrial(JsonWriter& json, const SwapTrial& trial)
{
    const std::optional<Gain>& gain = trial.gain;
    writeNames(json, trial.swaps);
    json.key("result").value(nameOf(trial.end));
    json.key("wall_ns").value(trial.time());
    json.key("runs_ns").array(trial.times);
    json.key("timed_by_recorder").value(trial.isTimedByRecorder);
    json.key("gain").value(gain ? std::optional{gain->share} : std::nullopt);
    json.key("noise").value(gain ? gain->noise : std::nullopt);
    json.key("significance").value(gain ? std::optional{nameOf(gain->significance)} : std::nullopt);
    json.key("predicted_gain").value(trial.predictedGain);
    json.key("peak_memory_bytes").value(trial.peakMemory);
    json.key("exit_status").value(trial.exitStatus);
    json.key("output").value(hasRun(trial) ? std::optional{nameOf(trial.output.sameness)} : std::nullopt);
    json.key("check_failed").value(trial.checkFailure.has_value());
}

void writeChange(JsonWriter& json, const SourceChange& change)
{
    const auto ifAny = [](const std::string& text) {
        return text.empty() ? std::nullopt : std::optional{text};
    };
    json.key("swap").value(nameOf(change.swap));
    json.key("site").value(ifAny(change.site));
    json.key("advice").value(change.advice);
    json.key("fix").value(change.code);
    json.key("ordering").value(ifAny(change.ordering));
}

} // namespace

std::string announcementOf(const TryPlan& plan, std::string_view title)
{
    const std::string rest =
        plan.settings.empty()
            ? fmt::format("once to find the swaps to try, and at most {} times in all", plan.mostRuns())
            : fmt::format("up to {} times", plan.mostRuns());
    return fmt::format("{} will be run {}. Whatever it writes, it writes each time.", title, rest);
}

std::string progressText(const TryProgress& progress)
{
    std::string text =
        fmt::format("run {} of {}{}: {}, {}", progress.run, progress.timeLeft ? "" : "at most ",
                    progress.runs, progress.swaps.label(), progress.isTimed ? "timed" : "recorded");
    if (const auto left =
            std::chrono::ceil<std::chrono::seconds>(progress.timeLeft.value_or(Duration{})).count();
        left > 1)
        text += left < 120 ? fmt::format(". About {} s left", left)
                           : fmt::format(". About {} minutes left", left / 60);
    return text;
}

std::string gainText(const SwapTrial& trial)
{
    if (!trial.gain) {
        constexpr auto reasons = nameList(none, "nothing to act on", "failed", "hung", "not timed");
        return std::string{reasons.at(indexOf(trial.end))};
    }
    return fmt::format("{:.1f}%{}{}", 100 * trial.gain->share,
                       trial.gain->noise ? fmt::format(" ± {:.1f}", 100 * *trial.gain->noise) : "",
                       trial.gain->significance == Significance::Noise ? " (noise)" : "");
}

FigureTable trialTable(const Tryout& tryout)
{
    FigureTable table{"Trials",
                      {"", tryout.unit == Yardstick::Unit::Step ? "a step" : "time", "measured gain",
                       "predicted", "peak memory", "exit status", "output"}};
    for (const SwapTrial& trial : tryout.trials) {
        const auto shown = [](const auto& value, auto format) {
            return value ? format(*value) : std::string{none};
        };
        table.rows.push_back({trial.swaps.label(), shown(trial.time(), formatDuration), gainText(trial),
                              shown(trial.predictedGain, percent), shown(trial.peakMemory, formatBytes),
                              shown(trial.exitStatus, [](int status) { return std::to_string(status); }),
                              std::string{hasRun(trial) ? nameOf(trial.output.sameness) : none}});
    }
    return table;
}

std::string methodOf(const Tryout& tryout)
{
    const std::string what = tryout.unit == Yardstick::Unit::Range ? "the range " + tryout.range
                             : tryout.unit == Yardstick::Unit::Step
                                 ? "a steady step"
                                 : "the first launch to the last completion";
    const SwapTrial& written = tryout.written();
    return fmt::format("Times are of {}, {}, {}.", what,
                       written.times.size() > 1
                           ? fmt::format("the median of {} runs in turns", written.times.size())
                           : "in one run",
                       written.isTimedByRecorder ? "under the recorder" : "with the GPU's work unrecorded");
}

std::vector<std::string> remarksOn(const Tryout& tryout, Audience audience)
{
    std::vector<std::string> remarks;
    if (tryout.wasStopped)
        remarks.push_back(fmt::format("Stopped after {}.", counted(tryout.runs, "run")));
    if (tryout.wereRunsCut)
        remarks.emplace_back("The runs were ended early, so their output is compared as far as they got.");
    bool varies = false;
    for (const SwapTrial& trial : tryout.trials) {
        addUses(remarks, trial);
        if (trial.end == TrialEnd::Failed || trial.end == TrialEnd::Hung)
            remarks.push_back(failureText(tryout, trial, audience));
        else if (trial.output.sameness == Sameness::Differs)
            remarks.push_back(differenceText(trial, audience));
        if (trial.gain && trial.isTimedByRecorder && !tryout.written().isTimedByRecorder)
            remarks.push_back(subjectOf(trial) +
                              " the host runs ahead of the GPU, so that time includes the recorder's cost.");
        if (trial.gain && !trial.swaps.keepsOrdering())
            remarks.push_back(fmt::format("{} drops an ordering, which a few good runs do not prove safe. {}",
                                          trial.swaps.label(), dropsOf(trial.swaps)));
        varies = varies || (trial.gain && trial.output.sameness == Sameness::Varies);
    }
    if (varies)
        remarks.emplace_back("Output that varies is the same but for timings, and for what changes from run "
                             "to run without a swap.");
    return remarks;
}

std::string untriedText(const UntriedSwap& untried)
{
    return fmt::format("{} is predicted to gain {}. It runs only when you name it. {}", untried.swaps.label(),
                       percent(untried.predictedGain), dropsOf(untried.swaps));
}

std::string verdictOf(const Tryout& tryout)
{
    if (tryout.best) {
        const SwapTrial& best = tryout.trials[*tryout.best];
        return fmt::format("{} gains {}: {} in place of {}. To make that permanent:", best.swaps.label(),
                           percent(best.gain.value_or(Gain{}).share),
                           formatDuration(best.time().value_or(Duration{})),
                           formatDuration(tryout.written().time().value_or(Duration{})));
    }
    if (tryout.trials.size() > 1) {
        const bool isAnyTimed =
            std::ranges::any_of(tryout.trials, [](const SwapTrial& trial) { return trial.gain.has_value(); });
        return isAnyTimed ? "No swap that was tried both gains and leaves the results alone."
                          : "No gain was measured.";
    }
    if (!tryout.untried.empty())
        return "No swap that keeps every ordering applies to this program's findings.";
    if (tryout.findings.empty())
        return "The program has no findings, so no swap was tried.";
    const Finding& first = tryout.findings.front();
    return fmt::format("No swap applies to this program's findings, which explain gives. The first{}: {}. {}",
                       first.site.empty() ? "" : ", in " + shortSite(first.site), first.title, first.advice);
}

std::string changeText(const SourceChange& change)
{
    return change.site.empty() ? change.advice
                               : fmt::format("In {}. {}", shortSite(change.site), change.advice);
}

std::string TryCommand::with(SwapSet swaps, Audience audience) const
{
    std::vector<std::string> words{"streamscope", "try", "--swap", swaps.text()};
    if (audience == Audience::File)
        return fmt::format("{} -- {} …", joinCommand(words), titleOf(program));
    words.insert(words.end(), options.begin(), options.end());
    words.emplace_back("--");
    words.insert(words.end(), program.begin(), program.end());
    return joinCommand(words);
}

std::string tryoutText(const Tryout& tryout, const TryCommand& command)
{
    std::string text =
        headingOf(infoOf(tryout)) + paragraph("", methodOf(tryout)) + '\n' + aligned(trialTable(tryout));
    const std::vector<std::string> remarks = remarksOn(tryout, Audience::Screen);
    text += remarks.empty() ? "" : "\n";
    for (const std::string& remark : remarks)
        text += paragraph("", remark);
    for (const UntriedSwap& untried : tryout.untried)
        text += fmt::format("\n{}   {}\n", paragraph("", untriedText(untried)),
                            terminalSafe(command.with(untried.swaps, Audience::Screen)));
    text += '\n' + paragraph("", verdictOf(tryout));
    for (const SourceChange& change : tryout.changes)
        text += changeBlock(change, infoOf(tryout));
    return text;
}

std::string tryoutJson(const Tryout& tryout, const TryCommand& command)
{
    JsonWriter json;
    json.object([&] {
        json.key("title").value(infoOf(tryout).title);
        json.key("unit").value(nameOf(tryout.unit));
        json.key("runs").value(tryout.runs);
        json.key("stopped").value(tryout.wasStopped);
        json.key("trials").objects(tryout.trials,
                                   [&json](const SwapTrial& trial) { writeTrial(json, trial); });
        json.key("untried").objects(tryout.untried, [&](const UntriedSwap& untried) {
            writeNames(json, untried.swaps);
            json.key("predicted_gain").value(untried.predictedGain);
            json.key("drops").value(dropsOf(untried.swaps));
            json.key("command").value(command.with(untried.swaps, Audience::File));
        });
        json.key("best").value(tryout.best);
        json.key("changes").objects(tryout.changes,
                                    [&json](const SourceChange& change) { writeChange(json, change); });
        json.key("notes").array(remarksOn(tryout, Audience::File));
        json.key("warnings").array(tryout.warnings);
    });
    return json.text();
}

std::string tryoutHtml(const Tryout& tryout, const TryCommand& command, std::string svg)
{
    TablePage page{.title = "Swaps tried on " + infoOf(tryout).title,
                   .source = provenanceOf(infoOf(tryout)) + ". " + methodOf(tryout),
                   .table = trialTable(tryout),
                   .svg = std::move(svg),
                   .verdict = verdictOf(tryout),
                   .notes = remarksOn(tryout, Audience::File)};
    for (const SourceChange& change : tryout.changes)
        page.advice.push_back(
            {changeText(change) + (change.ordering.empty() ? "" : " Take care: " + change.ordering),
             change.code});
    for (const UntriedSwap& untried : tryout.untried)
        page.notes.push_back(
            fmt::format("{} `{}`", untriedText(untried), command.with(untried.swaps, Audience::File)));
    page.notes.insert(page.notes.end(), tryout.warnings.begin(), tryout.warnings.end());
    return htmlReport(page);
}

} // namespace streamscope

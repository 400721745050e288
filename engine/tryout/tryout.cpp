#include "tryout/tryout.h"

#include "base/quantities.h"
#include "trace/memory_use.h"
#include "trace/statistics.h"
#include "trace/swap_periods.h"
#include "trace/tolerances.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A run hangs once it has taken this many times as long as the first, and the second more.
constexpr int hangFactor = 5;
constexpr Duration hangMargin = 10s;
/// From here on a shell's status means that a signal ended the program.
constexpr int firstSignalStatus = 129;

bool hasGpuWork(const Trace& trace)
{
    return std::ranges::any_of(trace.spanIds(), [&trace](SpanId id) { return isGpuWork(trace.kind(id)); });
}

bool actedIn(const Trace& trace, SwapSet swaps)
{
    return std::ranges::any_of(swaps.list(), [&trace](Swap swap) {
        const SwapUse* use = useOf(trace.info(), swap);
        return use != nullptr && use->acted > 0;
    });
}

std::string lastWordsOf(const ProgramRun& run)
{
    const std::string errors = run.errors.lastLine();
    return errors.empty() ? run.output.lastLine() : errors;
}

Gain gainOf(const std::vector<Duration>& written, const std::vector<Duration>& swapped)
{
    const Change<Duration> change = changeOf<Duration>({written, swapped});
    Gain gain{.share = 1 - ratio(change.after.median, change.before.median),
              .significance = change.significance};
    if (std::min(written.size(), swapped.size()) > 1)
        gain.noise =
            (ratio(change.after.high, change.before.low) - ratio(change.after.low, change.before.high)) / 2;
    return gain;
}

class Trier {
public:
    Trier(const TryPlan& plan, const TryTools& tools, std::stop_token stop)
        : m_plan(plan), m_tools(tools), m_stop(std::move(stop))
    {
        addTrial({});
        ProgramRun first = makeRun(0, false);
        refuseIfUseless(first);
        m_firstElapsed = first.elapsed;
        m_result.wereRunsCut = first.reachedLimit;
        m_yardstick.emplace(first.trace, plan.range, m_stop);
        m_result.unit = m_yardstick->unit();
        m_result.range = m_yardstick->range();
        m_result.warnings = first.reachedLimit ? std::vector<std::string>{} : caveatsOf(*first.trace);
        if (!first.reachedLimit)
            m_result.trials.front().exitStatus = first.exitStatus;
        takeRecording(0, std::move(first));
        const Yardstick::Part& part = m_result.written().recording;
        if (!part.trace)
            throw InputError("the program's launches are not in its recording, so there is nothing to time");
        m_advice.emplace(part.trace, part.steps, m_stop);
        m_result.findings = m_advice->explanation().findings;
        chooseSettings();
    }

    Tryout finish() &&
    {
        try {
            for (std::size_t index = 1; index < m_result.trials.size(); ++index)
                takeRecording(index, makeRun(index, false));
            for (std::size_t round = 0; round < m_plan.repeats && isAnySwapOpen(); ++round)
                timeEach(round);
        } catch (const Cancelled&) {
            m_result.wasStopped = true;
        }
        for (std::size_t index = 0; index < m_result.trials.size(); ++index)
            judge(index);
        chooseBest();
        return std::move(m_result);
    }

private:
    struct Texts {
        std::vector<Printed> output;
        std::vector<Printed> errors;
    };

    void addTrial(SwapSet swaps)
    {
        if (std::ranges::count(m_result.trials, swaps, &SwapTrial::swaps) > 0)
            return;
        SwapTrial& trial = m_result.trials.emplace_back(SwapTrial{.swaps = swaps});
        m_texts.emplace_back();
        if (m_advice)
            trial.predictedGain = m_advice->predictedGain(swaps);
    }

    static void refuseIfUseless(const ProgramRun& run)
    {
        const std::string words = lastWordsOf(run);
        const std::string ending = run.reachedLimit || run.exitStatus == 0
                                       ? ""
                                       : fmt::format(" It ended with status {}{}", run.exitStatus,
                                                     words.empty() ? "." : ": " + words);
        if (!hasGpuWork(*run.trace))
            throw InputError(
                "the program did no GPU work that could be recorded, so there is nothing to try." + ending);
        if (!run.reachedLimit && run.exitStatus >= firstSignalStatus)
            throw InputError("the program crashes as it is written, so there is nothing to compare with." +
                             ending);
        if (run.checkFailure)
            throw InputError("the check fails on the program as it is written: it " + *run.checkFailure);
    }

    void chooseSettings()
    {
        for (const SwapSet swaps : m_plan.settings)
            addTrial(swaps);
        if (!m_plan.settings.empty())
            return;
        SwapSet together;
        for (const Swap swap : m_advice->suggested()) {
            if (keepsOrdering(swap)) {
                addTrial({swap});
                together = together.with(swap);
            } else {
                m_result.untried.push_back({{swap}, m_advice->predictedGain({swap})});
            }
        }
        addTrial(together);
    }

    bool isOpen(std::size_t index) const { return m_result.trials[index].end == TrialEnd::Unfinished; }
    bool isAnySwapOpen() const
    {
        return isOpen(0) && std::ranges::count(m_result.trials, TrialEnd::Unfinished, &SwapTrial::end) > 1;
    }

    std::size_t runsLeft() const
    {
        std::size_t left = 0;
        for (const SwapTrial& trial : m_result.trials) {
            if (trial.end == TrialEnd::Unfinished)
                left += (trial.recording.trace ? 0 : 1) + m_plan.repeats - trial.times.size();
        }
        return left;
    }

    ProgramRun makeRun(std::size_t index, bool isTimed)
    {
        const SwapTrial& trial = m_result.trials[index];
        TryProgress progress{
            .run = m_result.runs + 1, .runs = m_plan.mostRuns(), .swaps = trial.swaps, .isTimed = isTimed};
        RunOrder order{.options = {.cupti = m_plan.cupti, .swaps = trial.swaps}, .limit = m_plan.duration};
        if (m_yardstick) {
            progress.runs = m_result.runs + runsLeft();
            progress.timeLeft = m_firstElapsed * static_cast<std::int64_t>(runsLeft());
            if (!m_result.wereRunsCut)
                order.limit = m_firstElapsed * hangFactor + hangMargin;
        }
        if (isTimed && !trial.isTimedByRecorder) {
            order.options.hostOnly = true;
            order.options.light = !m_yardstick->needsCalls();
            order.options.callbacks = CallbackTiming::Off;
        }
        if (m_tools.onProgress)
            m_tools.onProgress(progress);
        ProgramRun run = m_tools.makeRun(order, m_stop);
        ++m_result.runs;
        return run;
    }

    /// The run's time, or none if the trial ends with it.
    std::optional<Duration> take(std::size_t index, ProgramRun& run)
    {
        SwapTrial& trial = m_result.trials[index];
        const bool hangs = run.reachedLimit && !m_result.wereRunsCut;
        const std::optional<int> status = run.reachedLimit ? std::nullopt : std::optional{run.exitStatus};
        // A faster run may be over before the time at which the unchanged program was ended.
        const bool endsAlike =
            status == m_result.written().exitStatus || (m_result.wereRunsCut && status.value_or(0) == 0);
        const std::optional<Duration> time = m_yardstick->timeIn(*run.trace);
        if (hangs || !endsAlike || run.checkFailure || !time) {
            trial.end = hangs ? TrialEnd::Hung : TrialEnd::Failed;
            trial.checkFailure = hangs ? std::nullopt : run.checkFailure;
            trial.lastWords = lastWordsOf(run);
        }
        if (index > 0 || trial.end != TrialEnd::Unfinished)
            trial.exitStatus = status;
        m_texts[index].output.push_back(std::move(run.output));
        m_texts[index].errors.push_back(std::move(run.errors));
        return isOpen(index) ? time : std::nullopt;
    }

    void takeRecording(std::size_t index, ProgramRun run)
    {
        SwapTrial& trial = m_result.trials[index];
        if (!take(index, run))
            return;
        if (const std::optional<MemoryPeak> peak = memoryPeakOf(*run.trace))
            trial.peakMemory = peak->held;
        trial.recording = m_yardstick->partOf(run.trace, m_stop);
        // A gain must not come from the recorder's cost falling on the unchanged program alone.
        trial.isTimedByRecorder =
            m_result.written().isTimedByRecorder || !m_yardstick->hostKeepsTime(*run.trace);
        if (index > 0 && !actedIn(*run.trace, trial.swaps))
            trial.end = TrialEnd::NothingToActOn;
    }

    /// Every other round goes backwards, so that a machine that drifts favours none.
    void timeEach(std::size_t round)
    {
        const std::size_t count = m_result.trials.size();
        for (std::size_t turn = 0; turn < count && isAnySwapOpen(); ++turn) {
            const std::size_t index = round % 2 == 0 ? turn : count - 1 - turn;
            if (!isOpen(index))
                continue;
            ProgramRun run = makeRun(index, true);
            if (const std::optional<Duration> time = take(index, run))
                m_result.trials[index].times.push_back(*time);
        }
    }

    void judge(std::size_t index)
    {
        SwapTrial& trial = m_result.trials[index];
        const Texts& written = m_texts.front();
        const bool areCut = m_result.wereRunsCut || trial.end == TrialEnd::Hung;
        trial.output = matchOutput(written.output, m_texts[index].output, areCut);
        // Logs and progress bars nearly always vary, which says nothing of the results.
        if (const OutputMatch errors = matchOutput(written.errors, m_texts[index].errors, areCut);
            errors.sameness == Sameness::Differs && trial.output.sameness != Sameness::Differs)
            trial.output = errors;
        if (!isOpen(index))
            return;
        if (index == 0 && trial.times.empty()) { // No swap was worth timing.
            trial.times = {m_yardstick->timeIn(*trial.recording.trace).value_or(Duration{})};
            trial.isTimedByRecorder = true;
        }
        if (trial.times.empty() || (index > 0 && m_result.written().end != TrialEnd::Timed))
            return;
        trial.end = TrialEnd::Timed;
        if (index > 0)
            trial.gain = gainOf(m_result.written().times, trial.times);
    }

    void chooseBest()
    {
        double most = 0;
        for (std::size_t index = 1; index < m_result.trials.size(); ++index) {
            const SwapTrial& trial = m_result.trials[index];
            if (!trial.gain || trial.gain->significance == Significance::Noise ||
                (trial.output.sameness == Sameness::Differs && !m_tools.hasCheck))
                continue;
            // The safer and simpler settings come first, and give way only to a clearly greater gain.
            if (trial.gain->share >= most + tolerance::leastLoss) {
                most = trial.gain->share;
                m_result.best = index;
            }
        }
        if (m_result.best)
            m_result.changes = m_advice->changesFor(m_result.trials[*m_result.best].swaps);
    }

    const TryPlan& m_plan;
    const TryTools& m_tools;
    std::stop_token m_stop;
    Tryout m_result;
    std::vector<Texts> m_texts; ///< For each trial.
    Duration m_firstElapsed{};
    std::optional<Yardstick> m_yardstick;
    std::optional<SwapAdvice> m_advice;
};

} // namespace

std::size_t TryPlan::mostRuns() const
{
    // Each swap that keeps every ordering, and all of them together.
    const auto suggested = static_cast<std::size_t>(std::ranges::count_if(allSwaps, keepsOrdering)) + 1;
    return (1 + (settings.empty() ? suggested : settings.size())) * (1 + repeats);
}

std::optional<Duration> SwapTrial::time() const
{
    return end == TrialEnd::Timed ? std::optional{spreadOf(times).median} : std::nullopt;
}

Tryout tryOut(const TryPlan& plan, const TryTools& tools, const std::stop_token& stop)
{
    return Trier{plan, tools, stop}.finish();
}

} // namespace streamscope

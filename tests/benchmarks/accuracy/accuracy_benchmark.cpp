// Holds the model and the predicted fixes against a GPU. `record` needs one; the other commands read what
// it wrote, or the bundled recordings.
#include "base/quantities.h"
#include "compare/comparison.h"
#include "explain/analysis.h"
#include "formats/trace_file.h"
#include "lab/blocking_lab.h"
#include "lab/remedy.h"
#include "support/prediction.h"
#include "support/random_workload.h"
#include "workload/lessons.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

using Passes = std::vector<TracePtr>;

constexpr int passCount = 3;
constexpr std::string_view usage =
    R"(usage: bench-accuracy record FOLDER FIRST_SEED LAST_SEED   random workloads, on a GPU
       bench-accuracy record-fixes FOLDER                  the first finding's remedy for each of those
       bench-accuracy model FOLDER [PROFILE]               the model, and the unchanged replay
       bench-accuracy fixes FOLDER                         the predicted fixes
       bench-accuracy lessons                              all three, on the bundled recordings)";

/// Signed errors, as shares of the measured time.
class Errors {
public:
    double add(Duration predicted, Duration measured)
    {
        return m_errors.emplace_back(ratio(predicted - measured, measured));
    }

    void print(std::string_view what) const
    {
        if (m_errors.empty())
            return;
        std::vector<double> sizes;
        std::ranges::transform(m_errors, std::back_inserter(sizes),
                               [](double error) { return 100 * std::abs(error); });
        std::ranges::sort(sizes);
        const auto at = [&](std::size_t percent) { return sizes[(sizes.size() * percent + 99) / 100 - 1]; };
        const auto within = [&](double limit) {
            return std::ranges::upper_bound(sizes, limit) - sizes.begin();
        };
        fmt::print("{}, {} cases: median error {:.2f}% (signed {:+.2f}%); p25 {:.2f}%, p75 {:.2f}%, p90 "
                   "{:.2f}%, worst {:.2f}%; "
                   "within 2%: {}, 5%: {}, 10%: {}, 20%: {}, 50%: {}\n",
                   what, sizes.size(), spreadOf(sizes).median, 100 * spreadOf(m_errors).median, at(25),
                   at(75), at(90), at(100), within(2), within(5), within(10), within(20), within(50));
    }

private:
    std::vector<double> m_errors;
};

void printRow(std::string_view name, Duration measured, Duration predicted, double error,
              std::string_view remark)
{
    fmt::print("{:<36}{:>10}{:>10}{:>+8.1f}%  {}\n", name, formatDuration(measured),
               formatDuration(predicted), 100 * error, remark);
}

Workload workloadOf(const Trace& trace)
{
    Workload workload =
        parseWorkloadFile(trace.info().workload, trace.info().origin).variants.front().workload;
    workload.origin = trace.info().origin;
    return workload;
}

/// By workload, each in order of wall time.
std::map<std::string, Passes> passesIn(const std::filesystem::path& folder)
{
    std::map<std::string, Passes> found;
    for (const auto& entry : std::filesystem::directory_iterator{folder}) {
        if (entry.path().extension() == ".sscope")
            found[entry.path().stem().stem().string()].push_back(openTrace(entry.path()));
    }
    for (auto& [name, passes] : found)
        std::ranges::sort(passes, {}, [](const TracePtr& trace) { return trace->wall().length(); });
    return found;
}

const TracePtr& medianOf(const Passes& passes)
{
    return passes[passes.size() / 2];
}

void record(std::vector<Workload> workloads, const std::filesystem::path& folder)
{
    // A change of environment costs a new worker.
    std::ranges::stable_sort(workloads, {}, [](const Workload& workload) {
        return std::pair{workload.knobs.launchBlocking, workload.knobs.maxConnections};
    });
    std::filesystem::create_directories(folder);
    BlockingLab lab;
    for (const Workload& workload : workloads) {
        const std::string name = std::filesystem::path{workload.origin}.stem().string();
        for (int pass = 1; pass <= passCount; ++pass)
            saveTrace(*lab.measure({workload, Backend::Gpu}),
                      folder / fmt::format("{}.{}.sscope", name, pass));
    }
}

/// The first finding that has both a prediction and a remedy.
std::optional<std::pair<Finding, Remedy>> firstFix(const TracePtr& trace)
{
    for (const Finding& finding : explain(trace).findings) {
        if (const auto remedy = remedyFor(workloadOf(*trace), {finding.cause});
            remedy && finding.predictedWall)
            return std::pair{finding, *remedy};
    }
    return std::nullopt;
}

void recordFixes(const std::filesystem::path& folder)
{
    std::vector<Workload> workloads;
    for (const auto& [name, passes] : passesIn(folder)) {
        if (const auto fix = firstFix(medianOf(passes)))
            workloads.push_back(fix->second.workload);
    }
    record(workloads, folder / "fixed");
}

void judgeFixes(const std::filesystem::path& folder)
{
    const auto fixed = passesIn(folder / "fixed");
    Errors errors;
    Errors graphs;
    for (const auto& [name, passes] : passesIn(folder)) {
        const auto fix = firstFix(medianOf(passes));
        if (!fix || !fixed.contains(name) || workloadOf(*fixed.at(name).front()) != fix->second.workload)
            continue;
        const Finding& finding = fix->first;
        const Duration measured = medianOf(fixed.at(name))->wall().length();
        const double error =
            (finding.cause == Cause::LaunchBound ? graphs : errors).add(*finding.predictedWall, measured);
        printRow(name, measured, *finding.predictedWall, error,
                 fmt::format("{}: {}, from {}", nameOf(finding.cause), fix->second.description,
                             formatDuration(medianOf(passes)->wall().length())));
    }
    errors.print("Predicted fix");
    graphs.print("Predicted fix of launch-bound");
}

void judgeModel(const std::map<std::string, Passes>& runs, const DeviceProfile& profile)
{
    Errors model;
    Errors replay;
    Errors repeats;
    for (const auto& [name, passes] : runs) {
        const Workload workload = workloadOf(*passes.front());
        const Duration measured = medianOf(passes)->wall().length();
        const Duration predicted = predict(workload, profile)->wall().length();
        const Explanation explanation = explain(medianOf(passes));
        replay.add(explanation.replayWall, measured);
        for (const TracePtr& pass : passes) {
            if (pass != medianOf(passes))
                repeats.add(pass->wall().length(), measured);
        }
        printRow(name, measured, predicted, model.add(predicted, measured),
                 fmt::format("{} thread(s), {}", workload.knobs.threadCount(),
                             explanation.findings.empty() ? "no finding"
                                                          : nameOf(explanation.findings.front().cause)));
    }
    model.print("Model");
    replay.print("Unchanged replay");
    repeats.print("The GPU's other passes");
}

void judgeLessons()
{
    std::map<std::string, Passes> recordings;
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants)
            recordings[lesson.id + ":" + variant.name] = {
                openTrace(lessonTracePath(lesson.id, variant.name))};
    }
    judgeModel(recordings, loadProfile());
    Errors errors;
    Errors graphs;
    for (const WorkloadFile& lesson : lessons()) {
        if (lesson.cause.empty() || lesson.cure.empty())
            continue;
        const auto cause = parseEnum<Cause>(lesson.cause);
        const Duration predicted =
            Analysis{recordings.at(lesson.id + ":" + lesson.variant(lesson.slow).name).front()}.predictWall(
                {cause});
        const Duration measured = recordings.at(lesson.id + ":" + lesson.cure).front()->wall().length();
        printRow(lesson.id, measured, predicted,
                 (cause == Cause::LaunchBound ? graphs : errors).add(predicted, measured), lesson.cause);
    }
    errors.print("Predicted fix");
    graphs.print("Predicted fix of launch-bound");
}

void run(const std::vector<std::string>& words)
{
    const auto is = [&](std::string_view command, std::size_t count) {
        return words.size() == count && words[0] == command;
    };
    if (is("record", 4)) {
        std::vector<Workload> workloads;
        for (auto seed = parseInteger(words[2], 0, 1'000'000); seed <= parseInteger(words[3], 0, 1'000'000);
             ++seed)
            workloads.push_back(test::randomWorkload(seed));
        record(workloads, words[1]);
    } else if (is("record-fixes", 2)) {
        recordFixes(words[1]);
    } else if (is("model", 2) || is("model", 3)) {
        judgeModel(passesIn(words[1]), loadProfile(words.size() == 3 ? words[2] : ""));
    } else if (is("fixes", 2)) {
        judgeFixes(words[1]);
    } else if (is("lessons", 1)) {
        judgeLessons();
    } else {
        throw InputError(std::string{usage});
    }
}

} // namespace
} // namespace streamscope

int main(int count, char** values)
try {
    streamscope::run({values + 1, values + count});
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}

// Each lesson's emitted program beside the lab's run of it. Needs a GPU, and nvcc on the PATH.
// usage: bench-source [LESSON[:VARIANT]]...
#include "base/quantities.h"
#include "compare/comparison.h"
#include "lab/blocking_lab.h"
#include "workload/cuda_source.h"
#include "workload/lessons.h"

#include "support/files.h"
#include "support/program_output.h"

#include <fmt/format.h>

#include <future>

namespace streamscope {
namespace {

constexpr int fewestRounds = 3;
/// Rounds go on until every median is known to within `steadiness`, whatever they show.
constexpr int mostRounds = 45;
constexpr double steadiness = 0.03;
constexpr double tolerance = 0.10;

struct Subject {
    Workload workload;
    std::filesystem::path program;
};

std::vector<Subject> subjectsNamed(const std::vector<std::string>& names)
{
    std::vector<Subject> subjects;
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants) {
            const auto isNamed = [&](const std::string& name) {
                return name == lesson.id || name == variant.workload.origin;
            };
            if (names.empty() || std::ranges::any_of(names, isNamed))
                subjects.push_back({variant.workload});
        }
    }
    if (subjects.empty())
        throw InputError("no lesson or variant has such a name");
    return subjects;
}

void compile(std::vector<Subject>& subjects, const test::ScratchFolder& folder)
{
    std::atomic<std::size_t> next = 0;
    const auto compileSome = [&] {
        for (std::size_t index = next++; index < subjects.size(); index = next++) {
            auto& [workload, program] = subjects[index];
            program = folder / std::to_string(index);
            const auto source = folder.write(fmt::format("{}.cu", index), cudaSource(workload));
            const std::string said = test::outputOf({"nvcc", "-O2", "-arch=native", source, "-o", program});
            if (!std::filesystem::exists(program))
                throw Error(fmt::format("{} does not compile: {}", workload.origin, said));
        }
    };
    std::vector<std::future<void>> compilers(std::max(1U, std::thread::hardware_concurrency()));
    std::ranges::generate(compilers, [&] { return std::async(std::launch::async, compileSome); });
    for (std::future<void>& compiler : compilers)
        compiler.get();
}

Duration wallOf(const std::filesystem::path& program)
{
    constexpr std::string_view key = "wall_ms=";
    const std::string output = test::outputOf({program});
    if (!output.starts_with(key))
        throw Error("a program gave no time: " + output);
    return parseDuration(output.substr(key.size()) + " ms");
}

/// The lab's passes under one timing, and how many variants' programs came close to them.
struct LabSide {
    explicit LabSide(Timing chosen) : timing(chosen) {}

    Timing timing;
    BlockingLab lab;
    std::vector<Duration> walls;
    int matches = 0;
};

/// Half the width of the median's interval, as a share of it.
double uncertaintyOf(const std::vector<Duration>& walls)
{
    const Spread<Duration> spread = spreadOf(walls);
    return ratio(spread.high - spread.low, spread.median) / 2;
}

bool isSteady(const std::vector<Duration>& walls)
{
    return uncertaintyOf(walls) <= steadiness;
}

void compare(const Subject& subject, std::span<LabSide> sides)
{
    std::vector<Duration> own;
    for (LabSide& side : sides)
        side.walls.clear();
    for (int round = 0; round < mostRounds; ++round) {
        if (round >= fewestRounds && isSteady(own) && std::ranges::all_of(sides, isSteady, &LabSide::walls))
            break;
        own.push_back(wallOf(subject.program));
        for (LabSide& side : sides)
            side.walls.push_back(
                side.lab.measure({subject.workload, Backend::Gpu, side.timing})->wall().length());
    }
    const Duration program = spreadOf(own).median;
    fmt::print("{:<38}{:>7}{:>10}{:>6.0f}%", subject.workload.origin, own.size(), formatDuration(program),
               100 * uncertaintyOf(own));
    for (LabSide& side : sides) {
        const Duration lab = spreadOf(side.walls).median;
        const double difference = ratio(program - lab, lab);
        side.matches += std::abs(difference) <= tolerance ? 1 : 0;
        fmt::print("{:>10}{:>+8.1f}%", formatDuration(lab), 100 * difference);
    }
    fmt::print("\n");
    std::fflush(stdout);
}

void run(const std::vector<std::string>& names)
{
    const test::ScratchFolder folder;
    std::vector<Subject> subjects = subjectsNamed(names);
    compile(subjects, folder);
    std::array sides{LabSide{Timing::Off}, LabSide{Timing::Cupti}};
    fmt::print("Medians of interleaved rounds, and by how much the program differs from the lab\n"
               "{:<38}{:>7}{:>10}{:>7}{:>19}{:>19}\n",
               "variant", "rounds", "program", "+/-", "--timing off", "--timing cupti");
    for (const Subject& subject : subjects)
        compare(subject, sides);
    for (const LabSide& side : sides)
        fmt::print("{} of {} are within {:.0f}% of the lab under --timing {}\n", side.matches,
                   subjects.size(), 100 * tolerance, nameOf(side.timing));
}

} // namespace
} // namespace streamscope

int main(int count, char** values)
try {
    streamscope::run({values + 1, values + count});
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench-source: %s\n", error.what());
    return 1;
}

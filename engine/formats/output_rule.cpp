#include "formats/output_rule.h"

#include "base/files.h"
#include "formats/trace_file.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& output, std::string_view cause)
{
    throw InputError(fmt::format("will not replace {}: {}", output.string(), cause));
}

std::string_view describe(OutputKind kind)
{
    switch (kind) {
    case OutputKind::Recording: return "a recording";
    case OutputKind::ChromeTrace: return "a JSON trace";
    case OutputKind::Table: return "a table";
    case OutputKind::Report: return "a report";
    case OutputKind::Picture: return "a picture";
    case OutputKind::Source: return "a CUDA program";
    case OutputKind::Survey: return "a survey of what blocks";
    case OutputKind::Comparison: return "a comparison";
    case OutputKind::Profile: return "a device profile";
    case OutputKind::Workload: return "a workload";
    case OutputKind::Foreign: break;
    }
    return "a file";
}

bool isSameFile(const fs::path& one, const fs::path& other)
{
    std::error_code missing;
    return fs::equivalent(one, other, missing);
}

bool isInFolder(const fs::path& file, const fs::path& folder)
{
    std::error_code notAFolder;
    return std::ranges::any_of(fs::directory_iterator{folder, notAFolder},
                               [&](const fs::path& member) { return isSameFile(member, file); });
}

/// `-o rank*.sscope`: the shell has made the first of a numbered series the output, and the rest the inputs.
bool isFirstOfSeries(const fs::path& output, std::span<const fs::path> inputs)
{
    const auto withoutDigits = [](const fs::path& path) {
        std::string name = path.string();
        std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
        return name;
    };
    const auto follows = [&](const fs::path& input) {
        return withoutDigits(input) == withoutDigits(output) &&
               input.string().size() >= output.string().size() &&
               (input.string().size() > output.string().size() || input.string() > output.string());
    };
    // out.json beside out1.json and out2.json has no number, and is what they were merged into.
    return !inputs.empty() && withoutDigits(output.filename()) != output.filename().string() &&
           std::ranges::all_of(inputs, follows);
}

void checkIsNoInput(const fs::path& output, OutputKind kind, std::span<const fs::path> inputs)
{
    const bool isTrace = kind == OutputKind::Recording || kind == OutputKind::ChromeTrace;
    for (const fs::path& input : inputs) {
        if (isSameFile(input, output))
            refuse(output, input == output
                               ? "it is an input; choose another name"
                               : fmt::format("it is the input {}; choose another name", input.string()));
        if (isTrace && isInFolder(output, input))
            refuse(output, fmt::format("it is in the input folder {}; choose another", input.string()));
    }
}

bool isProfilersTrace(std::string_view head)
{
    return head.starts_with("SQLite format 3") || head.starts_with("NVIDIA Tegra Profiler Report") ||
           contains(head, R"("traceEvents")") || contains(head, R"("ph":)");
}

void checkIsEarlierOutput(const fs::path& output, OutputKind kind, std::span<const fs::path> inputs)
{
    constexpr std::string_view cure = "choose another name, or remove it first";
    InputFile file{output};
    const std::string_view head = file.read();
    if (head.empty())
        return;
    const OutputKind earlier = outputKindOf(head);
    if (earlier == OutputKind::Foreign && isProfilersTrace(head))
        refuse(output, fmt::format("it is another profiler's trace; {}", cure));
    if (earlier == OutputKind::Foreign)
        refuse(output, fmt::format("it is not {} that Streamscope wrote; {}", describe(kind), cure));
    if (earlier != kind)
        refuse(output, fmt::format("it is {}, and not {}; {}", describe(earlier), describe(kind), cure));
    if (isFirstOfSeries(output, inputs))
        refuse(output,
               fmt::format("it is the first of the series that {} is in; {}", inputs.front().string(), cure));
}

bool holdsGpuWork(const Trace& trace)
{
    // With timing off a pass has no spans of its work, whose wall time is what was asked for.
    return (trace.info().timing == Timing::Off && trace.outcome().ending == Ending::Complete) ||
           std::ranges::any_of(trace.spanIds(), [&](SpanId span) { return isGpuWork(trace.kind(span)); });
}

bool mayHoldGpuWork(const fs::path& recording)
{
    try {
        return holdsGpuWork(*openTrace(recording));
    } catch (const InputError&) {
        return true; // A newer release's, or too large for this machine.
    }
}

} // namespace

void checkOutput(const fs::path& output, OutputKind kind, std::span<const fs::path> inputs)
{
    std::error_code ignored; // Whatever is wrong with the path, the trial reports.
    const fs::file_status status = fs::status(output, ignored);
    if (fs::is_regular_file(status)) {
        checkIsNoInput(output, kind, inputs);
        checkIsEarlierOutput(output, kind, inputs);
    }
    if (!fs::is_fifo(status)) // Its reader would take the trial for the end.
        const OutputFile trial{output};
}

void checkRecordingGivesWay(const fs::path& output, const Trace& trace)
{
    std::error_code ignored;
    if (fs::is_regular_file(output, ignored) && !fs::is_empty(output, ignored) && !holdsGpuWork(trace) &&
        mayHoldGpuWork(output))
        refuse(output, "it is an earlier recording, and the new one holds no GPU work");
}

} // namespace streamscope

#include "formats/statistics_report.h"

#include "base/quantities.h"
#include "formats/memory_report.h"
#include "formats/overview_report.h"
#include "formats/rank_report.h"
#include "formats/table_report.h"
#include "trace/labels.h"
#include "trace/statistics.h"
#include "trace/swap_periods.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

/// Such as "NVIDIA H100" or "2 x NVIDIA A100, NVIDIA T4". Empty where the trace names no GPU.
std::string gpuNames(const TraceInfo& info)
{
    std::map<std::string_view, int> counts;
    for (const DeviceInfo& device : info.devices) {
        if (!device.name.empty())
            ++counts[device.name];
    }
    std::vector<std::string> names;
    names.reserve(counts.size());
    for (const auto& [name, count] : counts)
        names.push_back(count == 1 ? std::string{name} : fmt::format("{} x {}", count, name));
    return fmt::to_string(fmt::join(names, ", "));
}

FigureTable headlineTable(const Statistics& figures, const MemoryPeak& memory, Timing timing)
{
    FigureTable table{.title = "The whole trace"};
    const auto add = [&table](std::string name, std::string value) {
        table.rows.push_back({std::move(name), std::move(value)});
    };
    add("wall time", formatDuration(figures.wall));
    if (timing == Timing::Off)
        return table;
    add("GPU work", fmt::format("{}, {} and {} on {}", counted(figures.kernels, "kernel"),
                                counted(figures.copies, "copy", "copies"), counted(figures.memsets, "memset"),
                                counted(figures.streams.size(), "stream")));
    add("GPU span", formatDuration(figures.gpuSpan));
    add("GPU work, summed", formatDuration(figures.gpuWork));
    add("most at once", std::to_string(figures.maxConcurrency));
    if (figures.kernelOverlap > 0)
        add("kernel overlap",
            fmt::format("{}{:.2f}x", figures.overlapIsUpperBound ? "at most " : "", figures.kernelOverlap));
    if (figures.copies > 0)
        add("copy time hidden", formatShare(figures.hiddenCopyShare));
    add("host blocked", formatDuration(figures.hostBlocked));
    if (memory.held > Bytes{})
        add("peak memory", memoryText(memory.inUse, memory.held, memory.capacity));
    return table;
}

FigureTable streamTable(const Trace& trace, std::span<const StreamStatistics> streams)
{
    const Catalog& catalog = trace.catalog();
    FigureTable table{"Streams",
                      {"stream", "kernels", "kernel time", "beside others", "copies", "copy time", "hidden"}};
    const auto differIn = [&](auto member) {
        return std::ranges::any_of(streams, [&](const StreamStatistics& stream) {
            return catalog.lane(stream.lane).*member != catalog.lane(streams.front().lane).*member;
        });
    };
    const bool severalProcesses = differIn(&Lane::process);
    const bool severalGpus = differIn(&Lane::device);
    constexpr std::size_t mostListed = 64;
    for (const StreamStatistics& stream : streams | std::views::take(mostListed)) {
        const Lane& lane = catalog.lane(stream.lane);
        std::string name = laneLabel(lane);
        if (severalGpus)
            name = fmt::format("GPU {}, {}", indexOf(lane.device), name);
        if (severalProcesses)
            name = fmt::format("{}, {}", processLabel(trace.info(), lane.process), name);
        const auto ifAny = [](std::size_t count, const std::string& text) { return count > 0 ? text : "-"; };
        table.rows.push_back(
            {name, std::to_string(stream.kernels), ifAny(stream.kernels, formatDuration(stream.kernelTime)),
             ifAny(stream.kernels, formatShare(stream.overlapShare())), std::to_string(stream.copies),
             ifAny(stream.copies, formatDuration(stream.copyTime)),
             ifAny(stream.copies, formatShare(stream.hiddenCopyShare()))});
    }
    if (streams.size() > mostListed) {
        table.rows.push_back(
            {fmt::format("and {} more, which stats --json lists", streams.size() - mostListed)});
        table.rows.back().resize(table.headings.size());
    }
    return table;
}

FigureTable callbackTable(std::span<const CallbackStatistics> apis)
{
    FigureTable table{"Callbacks",
                      {"queued by", "callbacks", "ran on threads", "on the caller's", "most at once",
                       "thread_local set-ups"}};
    for (const CallbackStatistics& api : apis)
        table.rows.push_back(
            {api.api, std::to_string(api.count), fmt::to_string(fmt::join(api.threads, ", ")),
             api.ranOnIssuingThread ? "yes" : "no", std::to_string(api.mostAtOnce),
             api.threadLocalInitializations == 0 ? "-" : std::to_string(api.threadLocalInitializations)});
    return table;
}

std::size_t widthOf(std::string_view utf8)
{
    return std::ranges::count_if(utf8,
                                 [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

void writeStream(JsonWriter& json, const Lane& lane, const StreamStatistics& stream)
{
    json.key("name").value(laneLabel(lane));
    json.key("process").value(indexOf(lane.process));
    json.key("device").value(indexOf(lane.device));
    json.key("stream").value(lane.number);
    json.key("kernels").value(stream.kernels);
    json.key("copies").value(stream.copies);
    json.key("kernel_ns").value(stream.kernelTime);
    json.key("copy_ns").value(stream.copyTime);
    json.key("overlap_share").value(stream.overlapShare());
    json.key("hidden_copy_share").value(stream.hiddenCopyShare());
}

void writeCallbackApi(JsonWriter& json, const CallbackStatistics& api)
{
    json.key("api").value(api.api);
    json.key("count").value(api.count);
    json.key("threads").array(api.threads);
    json.key("ran_on_issuing_thread").value(api.ranOnIssuingThread);
    json.key("most_at_once").value(api.mostAtOnce);
    const std::size_t setUps = api.threadLocalInitializations;
    json.key("thread_local_initializations").value(setUps == 0 ? std::nullopt : std::optional{setUps});
}

void writeOrigin(JsonWriter& json, const Trace& trace)
{
    const auto ifKnown = [](const std::string& text) {
        return text.empty() ? std::nullopt : std::optional{text};
    };
    const TraceInfo& info = trace.info();
    json.key("source").value(nameOf(info.source));
    json.key("profiler").value(nameOf(info.profiler));
    json.key("title").value(info.title);
    json.key("gpu").value(ifKnown(gpuNames(info)));
    json.key("driver").value(ifKnown(info.driverVersion));
    json.key("toolkit").value(ifKnown(info.toolkitVersion));
    json.key("timing").value(nameOf(info.timing));
    json.key("ending").value(nameOf(trace.outcome().ending));
    json.key("environment").object([&] {
        for (const Setting& variable : info.environment)
            json.key(variable.key).value(variable.value);
    });
    writeRecorderCosts(json, info);
    writeSwaps(json, info);
}

} // namespace

std::string aligned(FigureTable table)
{
    const bool isList = table.headings.empty();
    if (!isList)
        table.rows.insert(table.rows.begin(), table.headings);
    std::vector<std::size_t> widths(table.rows.front().size());
    for (auto& row : table.rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            row[column] = terminalSafe(row[column]);
            widths[column] = std::max(widths[column], widthOf(row[column]));
        }
    }
    std::string text;
    for (const auto& row : table.rows) {
        text += row.front() + std::string(widths.front() - widthOf(row.front()), ' ');
        for (std::size_t column = 1; column < row.size(); ++column)
            text += std::string(2 + (isList ? 0 : widths[column] - widthOf(row[column])), ' ') + row[column];
        text += '\n';
    }
    return text;
}

std::vector<FigureTable> statisticsTables(const Trace& trace)
{
    const Statistics figures = statisticsOf(trace);
    const MemoryPeak memory = memoryPeakOf(trace).value_or(MemoryPeak{});
    std::vector<FigureTable> tables{
        headlineTable(figures, memory, trace.info().timing),
        streamTable(trace, figures.streams),
        callbackTable(figures.callbackApis),
        {"Memory at its peak", {"allocated in", "at the peak"}, ownerRows(memory)}};
    std::erase_if(tables, [](const FigureTable& table) { return table.rows.empty(); });
    return tables;
}

std::string provenanceOf(const TraceInfo& info)
{
    constexpr auto words = nameList("MEASURED on", "PREDICTED for", "IMPORTED from");
    static_assert(words.size() == enumNames<Source>.size());
    const std::string gpus = gpuNames(info);
    const std::string swaps =
        info.swaps.empty()
            ? ""
            : fmt::format(" under the swap{} {}", info.swaps.size() > 1 ? "s" : "", swapNamesOf(info));
    return terminalSafe(fmt::format("{} {}{}", words.at(indexOf(info.source)),
                                    gpus.empty() ? "an unnamed GPU" : gpus, swaps));
}

void writeSwaps(JsonWriter& json, const TraceInfo& info)
{
    json.key("swaps").objects(info.swaps, [&json](const SwapUse& use) {
        json.key("name").value(use.name);
        json.key("acted").value(use.acted);
        json.key("passed_through").value(use.passedThrough);
    });
}

void writeRecorderCosts(JsonWriter& json, const TraceInfo& info)
{
    json.key("recorder_costs_ns").object([&] {
        for (const RecorderCost& cost : info.recorderCosts)
            json.key(cost.kind).value(cost.added);
    });
}

std::string headingOf(const TraceInfo& info)
{
    std::string text =
        terminalSafe(info.title + (info.title.empty() ? "" : ": ") + provenanceOf(info)) + '\n';
    for (const SwapUse& use : info.swaps)
        text += terminalSafe(fmt::format("The swap {} {}.", use.name, doingsOf(use))) + '\n';
    return text;
}

std::string statisticsText(const Trace& trace, const StepsPtr& steps, std::optional<Grouping> table,
                           std::optional<Duration> unrecorded)
{
    Overview overview = overviewOf(trace, steps);
    overview.unrecorded = unrecorded;
    std::string text = headingOf(trace.info()) + overviewText(trace, overview);
    if (const std::string bound = boundSentence(overview); !bound.empty())
        text += paragraph("", bound);
    if (table) {
        text += '\n' + tableText(trace, steps, *table);
    } else {
        if (FigureTable ranks = rankTable(trace, overview); !ranks.rows.empty())
            text += '\n' + aligned(std::move(ranks));
        text += steps ? "\nThe whole trace:" : "";
        for (FigureTable& figures : statisticsTables(trace))
            text += '\n' + aligned(std::move(figures));
    }
    const std::vector<std::string> caveats = caveatsOf(trace, overview);
    if (!caveats.empty())
        text += '\n';
    for (const std::string& caveat : caveats)
        text += fmt::format("Note: {}\n", terminalSafe(caveat));
    return text;
}

std::string statisticsJson(const Trace& trace, const StepsPtr& steps, std::optional<Grouping> table,
                           std::optional<Duration> unrecorded)
{
    Overview overview = steps ? overviewOf(trace, steps) : Overview{.ranks = rankTimesOf(trace, nullptr)};
    overview.unrecorded = unrecorded;
    const Statistics figures = statisticsOf(trace);
    const std::vector<GpuBudget> budget = recordedBudgetOf(trace, trace.wall(), overview.ranks.get());
    // With timing off a 0 would say that nothing ran.
    const auto ifMeasured = [&trace](auto figure) {
        return trace.info().timing == Timing::Off ? std::nullopt : std::optional{figure};
    };
    JsonWriter json;
    json.object([&] {
        writeOrigin(json, trace);
        writeSteps(json, overview);
        writeBudget(json, budget);
        writeRanks(json, trace, overview);
        json.key("kernels").value(ifMeasured(figures.kernels));
        json.key("copies").value(ifMeasured(figures.copies));
        json.key("memsets").value(ifMeasured(figures.memsets));
        json.key("callbacks").value(ifMeasured(figures.callbacks));
        json.key("streams").value(ifMeasured(figures.streams.size()));
        json.key("wall_ns").value(figures.wall);
        json.key("gpu_span_ns").value(ifMeasured(figures.gpuSpan));
        json.key("gpu_busy_ns").value(ifMeasured(figures.gpuBusy));
        json.key("gpu_work_ns").value(ifMeasured(figures.gpuWork));
        json.key("max_concurrency").value(ifMeasured(figures.maxConcurrency));
        json.key("kernel_overlap").value(ifMeasured(figures.kernelOverlap));
        json.key("overlap_is_upper_bound").value(figures.overlapIsUpperBound);
        json.key("hidden_copy_share").value(ifMeasured(figures.hiddenCopyShare));
        json.key("host_blocked_ns").value(ifMeasured(figures.hostBlocked));
        writeMemory(json, memoryPeakOf(trace));
        json.key("per_stream").objects(figures.streams, [&](const StreamStatistics& stream) {
            writeStream(json, trace.catalog().lane(stream.lane), stream);
        });
        json.key("callback_apis").objects(figures.callbackApis, [&](const CallbackStatistics& api) {
            writeCallbackApi(json, api);
        });
        if (table)
            writeTable(json.key("table"), trace, steps, *table);
        json.key("dropped").value(figures.dropped);
        json.key("warnings").array(caveatsOf(trace, overview));
    });
    return json.text();
}

} // namespace streamscope

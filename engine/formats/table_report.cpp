#include "formats/table_report.h"

#include "base/quantities.h"
#include "formats/shown_paths.h"
#include "trace/operators.h"
#include "trace/stacks.h"

#include <fmt/format.h>

#include <set>

namespace streamscope {
namespace {

constexpr std::size_t mostRows = 20;
constexpr std::size_t longestName = 72;
constexpr std::size_t longestLauncher = 36;

constexpr std::string_view pausesUnknown =
    "Pauses were not measured: the trace does not say where the host was between its calls.";

SpanTable tableOfSteps(const Trace& trace, const StepsPtr& steps, Grouping grouping)
{
    if (!steps)
        return tableOf(trace, grouping);
    const std::vector<SpanId> spans = spansOfSteps(trace, *steps);
    return tableOf(trace, grouping, {spans, steps->rangeName});
}

Duration meanOf(const TableRow& row)
{
    return row.gpu / static_cast<std::int64_t>(row.count);
}

std::string shortened(std::string_view name, std::size_t mostCharacters)
{
    std::string text = terminalSafe(name);
    std::size_t characters = 0;
    const auto end = std::ranges::find_if(
        text, [&](unsigned char c) { return (c & 0xC0U) != 0x80U && ++characters > mostCharacters; });
    return end == text.end() ? text : std::string{text.begin(), end} + "…";
}

class TextWriter {
public:
    TextWriter(const Trace& trace, const StepsPtr& steps, Grouping grouping)
        : m_trace(trace),
          m_stepCount(steps ? steps->steady.size() : 0),
          m_grouping(grouping),
          m_table(tableOfSteps(trace, steps, grouping))
    {
    }

    std::string text() const
    {
        if (m_table.rows.empty())
            return fmt::format("{}\n", whyEmpty(m_grouping));
        const std::vector<const TableRow*> shown = largestRows();
        std::string text = title() + (m_grouping == Grouping::Kernel ? kernelLines(shown)
                                      : m_grouping == Grouping::Line ? siteLines(shown)
                                                                     : rangeLines(shown));
        if (const std::size_t more = m_table.rows.size() - shown.size(); more > 0)
            text += fmt::format("and {} more, which --json lists\n", more);
        if (m_table.gpuOutside > Duration{})
            text += fmt::format("{} ({}) belongs to no {}.\n", time(m_table.gpuOutside),
                                share(m_table.gpuOutside), nameOf(m_grouping));
        if (m_grouping == Grouping::Line && !m_table.showsPauses)
            text += fmt::format("{}\n", pausesUnknown);
        return text;
    }

private:
    /// Without the operators that only hand work on, such as aten::_convolution and autograd's wrappers,
    /// which would repeat the rows around them. One that a kernel names stays.
    std::vector<const TableRow*> largestRows() const
    {
        std::vector<bool> stays(m_table.rows.size(), m_grouping != Grouping::Operator);
        if (m_grouping == Grouping::Operator) {
            const Launchers launchers{m_trace};
            for (const SpanId id : m_trace.spanIds()) {
                if (launchers.of(id) == SpanId::None || !isGpuWork(m_trace.kind(id)))
                    continue;
                const std::uint32_t row = m_table.rowOfDetail[indexOf(m_trace.detailId(launchers.of(id)))];
                if (row != noIndex)
                    stays[row] = true;
            }
        }
        std::vector<const TableRow*> shown;
        for (std::size_t index = 0; index < stays.size() && shown.size() < mostRows; ++index) {
            const TableRow& row = m_table.rows[index];
            if (stays[index] || row.ownGpu > Duration{} || row.gpu == Duration{})
                shown.push_back(&row);
        }
        return shown;
    }

    std::int64_t divisor() const { return std::max<std::int64_t>(static_cast<std::int64_t>(m_stepCount), 1); }

    std::string time(Duration total) const
    {
        return total == Duration{} ? "-" : formatDuration(total / divisor());
    }

    std::string count(std::size_t total) const
    {
        const double mean = static_cast<double>(total) / static_cast<double>(divisor());
        return mean >= 100 ? fmt::format("{:.0f}", mean) : fmt::format("{:.3g}", mean);
    }

    std::string share(Duration gpu) const
    {
        return gpu == Duration{} ? "-" : fmt::format("{:.1f}%", 100 * ratio(gpu, m_table.gpu));
    }

    std::string title() const
    {
        std::set<ProcessId> processes;
        for (const Lane& lane : m_trace.catalog().lanes()) {
            if (lane.isStream())
                processes.insert(lane.process);
        }
        return fmt::format("By {}, {}: {} of GPU work{}\n", nameOf(m_grouping),
                           m_stepCount > 1    ? fmt::format("for each step (the mean of {})", m_stepCount)
                           : m_stepCount == 1 ? "in the one step"
                                              : "in all",
                           formatDuration(m_table.gpu / divisor()),
                           processes.size() > 1 ? fmt::format(", summed over {} processes", processes.size())
                                                : "");
    }

    std::string kernelLines(std::span<const TableRow* const> rows) const
    {
        std::vector<std::string> launchers;
        std::size_t width = 0;
        for (const TableRow* row : rows) {
            std::string launcher = shortened(row->launcher, longestLauncher);
            if (!launcher.empty() && row->gpuOfLauncher < row->gpu)
                launcher += fmt::format(" ({:.0f}%)", std::floor(100 * ratio(row->gpuOfLauncher, row->gpu)));
            width = std::max(width, launcher.size());
            launchers.push_back(launcher.empty() ? "-" : launcher);
        }
        constexpr std::string_view heading = "launched by";
        const auto cell = [width, heading](std::string_view launcher) {
            return width == 0 ? "" : fmt::format("{:<{}}  ", launcher, std::max(width, heading.size()));
        };
        constexpr std::string_view line = "{:>8}  {:>8}  {:>6}  {:>8}  {}{}\n";
        std::string text = fmt::format(line, "count", "GPU time", "share", "mean", cell(heading), "kernel");
        auto launcher = launchers.begin();
        for (const TableRow* row : rows)
            text += fmt::format(line, count(row->count), time(row->gpu), share(row->gpu),
                                formatDuration(meanOf(*row)), cell(*launcher++),
                                shortened(row->name, longestName));
        return text;
    }

    std::string rangeLines(std::span<const TableRow* const> rows) const
    {
        constexpr std::string_view line = "{:>8}  {:>9}  {:>8}  {:>6}  {:>12}  {}\n";
        std::string text =
            fmt::format(line, "count", "host time", "GPU time", "share", "own GPU time", nameOf(m_grouping));
        for (const TableRow* row : rows)
            text += fmt::format(line, count(row->count), time(row->host), time(row->gpu), share(row->gpu),
                                time(row->ownGpu), shortened(row->name, longestName));
        return text;
    }

    std::string siteLines(std::span<const TableRow* const> rows) const
    {
        constexpr std::string_view line = "{:>8}  {:>9}  {:>8}  {:>8}  {:>8}  {:>6}  {}\n";
        std::string text =
            fmt::format(line, "calls", "host time", "blocked", "paused", "GPU time", "share", "line");
        for (const TableRow* row : rows)
            text += fmt::format(line, row->count == 0 ? "-" : count(row->count), time(row->host),
                                time(row->blocked), time(row->sampled), time(row->gpu), share(row->gpu),
                                shortened(shortSite(row->name), longestName));
        return text;
    }

    const Trace& m_trace;
    std::size_t m_stepCount;
    Grouping m_grouping;
    SpanTable m_table;
};

} // namespace

std::string tableText(const Trace& trace, const StepsPtr& steps, Grouping grouping)
{
    return TextWriter{trace, steps, grouping}.text();
}

void writeTable(JsonWriter& json, const Trace& trace, const StepsPtr& steps, Grouping grouping)
{
    const SpanTable table = tableOfSteps(trace, steps, grouping);
    const std::int64_t stepCount = steps ? std::ssize(steps->steady) : 1;
    const auto ifSteps = [&steps](auto figure) { return steps ? std::optional{figure} : std::nullopt; };
    const auto writeTime = [&](std::string_view name, std::optional<Duration> total) {
        json.key(fmt::format("{}_ns", name)).value(total);
        json.key(fmt::format("{}_per_step_ns", name)).value(total ? ifSteps(*total / stepCount) : total);
    };
    const auto writeRow = [&](const TableRow& row) {
        json.key("name").value(row.name);
        json.key("count").value(row.count);
        json.key("count_per_step")
            .value(ifSteps(static_cast<double>(row.count) / static_cast<double>(stepCount)));
        writeTime("gpu", row.gpu);
        json.key("share").value(ratio(row.gpu, table.gpu));
        if (grouping == Grouping::Line) {
            writeTime("host", row.host);
            writeTime("blocked", row.blocked);
            writeTime("paused", table.showsPauses ? std::optional{row.sampled} : std::nullopt);
            const std::optional<SourceFrame> frame = SourceFrame::fromText(row.name);
            json.key("file").value(frame ? std::optional{frame->file} : std::nullopt);
            json.key("line").value(frame ? std::optional{frame->line} : std::nullopt);
            json.key("function").value(frame ? std::optional{frame->function} : std::nullopt);
            return;
        }
        if (grouping != Grouping::Kernel) {
            writeTime("own_gpu", row.ownGpu);
            writeTime("host", row.host);
            return;
        }
        const SpanDetail& example = trace.catalog().detail(row.example);
        json.key("mean_ns").value(meanOf(row));
        json.key("operator").value(row.launcher.empty() ? std::nullopt : std::optional{row.launcher});
        json.key("operator_share").value(ratio(row.gpuOfLauncher, row.gpu));
        json.key("kind").value(nameOf(example.kind));
        json.key("full_name").value(trace.catalog().string(example.name));
    };
    json.object([&] {
        json.key("by").value(nameOf(grouping));
        json.key("steps").value(ifSteps(stepCount));
        writeTime("gpu", table.gpu);
        writeTime("outside_gpu", table.gpuOutside);
        json.key("note").value(table.rows.empty() ? std::optional{whyEmpty(grouping)}
                               : grouping == Grouping::Line && !table.showsPauses
                                   ? std::optional{pausesUnknown}
                                   : std::nullopt);
        json.key("rows").objects(table.rows, writeRow);
    });
}

} // namespace streamscope

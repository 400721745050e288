#include "steps/span_table.h"

#include "base/sorting.h"
#include "steps/frame_pauses.h"
#include "steps/launched_work.h"
#include "steps/line_table.h"
#include "steps/step_ranges.h"
#include "trace/labels.h"
#include "trace/operators.h"
#include "trace/range_kinds.h"
#include "trace/stacks.h"

#include <cctype>
#include <numeric>
#include <utility>

namespace streamscope {
namespace {

/// "<4, CUDAFunctor_add<float> >", from a text that begins with the bracket.
std::string templateArguments(std::string_view text)
{
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    const auto isInName = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    std::string kept;
    const auto nestingOf = [](char c, char open, char close) { return c == open ? 1 : c == close ? -1 : 0; };
    int depth = 0;
    int parentheses = 0;
    for (std::size_t at = 0; at < text.size() && (at == 0 || depth > 0); ++at) {
        if (text.substr(at).starts_with(anonymous)) {
            at += anonymous.size() - 1;
        } else if (text.substr(at).starts_with("::") && isInName(kept.back())) {
            while (isInName(kept.back()))
                kept.pop_back();
            ++at;
        } else {
            kept += text[at];
            parentheses += nestingOf(text[at], '(', ')');
            depth += parentheses > 0 ? 0 : nestingOf(text[at], '<', '>');
        }
    }
    return kept;
}

class Tabulator {
public:
    Tabulator(const Trace& trace, const TablePart& part, const std::stop_token& stop)
        : m_trace(trace),
          m_catalog(trace.catalog()),
          m_stepName(part.stepName),
          m_takesPausesFromFrames(part.takesPausesFromFrames),
          m_stop(stop),
          m_isCovered(trace.spanCount(), !part.spans)
    {
        for (const SpanId id : part.spans.value_or(std::span<const SpanId>{}))
            m_isCovered[indexOf(id)] = true;
        for (const SpanId id : trace.spanIds()) {
            if (m_isCovered[indexOf(id)] && isGpuWork(trace.kind(id))) {
                m_work.push_back(id);
                m_table.gpu += trace.time(id).length();
            }
        }
    }

    SpanTable tabulate(Grouping grouping) &&
    {
        grouping == Grouping::Line ? nameLines() : nameRows(grouping);
        if (grouping == Grouping::Line) {
            addLines(m_trace, m_isCovered, m_work, m_table, m_stop);
            addPauses();
        } else if (grouping == Grouping::Kernel) {
            addWork();
            nameLaunchers();
        } else {
            const std::vector<SpanId> outside =
                addRanges(m_trace, m_isCovered, m_work, grouping, m_table, m_stop);
            if (grouping == Grouping::Operator)
                addOperatorsInArguments(outside);
        }
        m_table.gpuOutside = m_table.gpu;
        for (const TableRow& row : m_table.rows)
            m_table.gpuOutside -= row.ownGpu;
        sortRows(grouping);
        return std::move(m_table);
    }

private:
    std::uint32_t rowNamed(std::string_view name, DetailId example)
    {
        const auto [entry, isNew] = m_rowOfName.try_emplace(std::string{name}, m_table.rows.size());
        if (isNew)
            m_table.rows.push_back({.name = entry->first, .example = example});
        return entry->second;
    }

    void nameRows(Grouping grouping)
    {
        // Naming a kernel is slow, and many details share a name.
        std::vector<std::uint32_t> rowOfKernel(m_catalog.strings().size(), noIndex);
        for (const RangeKind kind : rangeKindsOf(m_catalog, m_stop)) {
            throwIfStopped(m_stop);
            const auto id = static_cast<DetailId>(m_table.rowOfDetail.size());
            const SpanDetail& detail = m_catalog.detail(id);
            const bool belongs = grouping == Grouping::Kernel     ? isGpuWork(detail.kind)
                                 : grouping == Grouping::Operator ? isOperator(kind)
                                                                  : kind == RangeKind::Named;
            std::uint32_t other = noIndex;
            std::uint32_t& row = detail.kind == SpanKind::Kernel ? rowOfKernel[indexOf(detail.name)] : other;
            if (belongs && row == noIndex)
                row = rowNamed(rowName(m_catalog, id, m_stepName), id);
            m_table.rowOfDetail.push_back(row);
        }
    }

    void nameLines()
    {
        for (const SpanDetail& detail : m_catalog.details()) {
            throwIfStopped(m_stop);
            const auto id = static_cast<DetailId>(m_table.rowOfDetail.size());
            const bool belongs =
                isSample(detail) || (detail.kind == SpanKind::Call && detail.site != StringId::Empty);
            m_table.rowOfDetail.push_back(belongs ? rowNamed(m_catalog.string(detail.site), id) : noIndex);
        }
    }

    void addPauses()
    {
        // The recorder samples every Python program, though one may never pause.
        const auto isSampled = [this](const SpanDetail& detail) {
            return isSample(detail) || contains(m_catalog.string(detail.site), ".py:");
        };
        m_table.showsPauses = std::ranges::any_of(m_catalog.details(), isSampled);
        if (m_table.showsPauses || !m_takesPausesFromFrames)
            return;
        for (const auto& [frame, time] : pausesInFrames(m_trace, m_isCovered, m_stop)) {
            TableRow& row = m_table.rows[rowNamed(m_catalog.string(m_catalog.detail(frame).name), frame)];
            row.host += time;
            row.sampled += time;
            m_table.showsPauses = true;
        }
    }

    void addTo(std::uint32_t row, SpanId work)
    {
        ++m_table.rows[row].count;
        m_table.rows[row].gpu += m_trace.time(work).length();
        m_table.rows[row].ownGpu += m_trace.time(work).length();
    }

    void addWork()
    {
        for (const SpanId work : m_work)
            addTo(m_table.rowOfDetail[indexOf(m_trace.detailId(work))], work);
    }

    void nameLaunchers()
    {
        const Launchers launchers{m_trace, m_stop};
        // First by the detail that names the operator, since numbers compare faster than names.
        std::map<std::pair<std::uint32_t, DetailId>, Duration> byDetail;
        for (const SpanId work : m_work) {
            throwIfStopped(m_stop);
            const SpanId launcher = launchers.of(work);
            if (launcher != SpanId::None || m_trace.detail(work).arguments != StringId::Empty)
                byDetail[{m_table.rowOfDetail[indexOf(m_trace.detailId(work))],
                          m_trace.detailId(launcher == SpanId::None ? work : launcher)}] +=
                    m_trace.time(work).length();
        }
        std::map<std::pair<std::uint32_t, std::string_view>, Duration> byName;
        for (const auto& [key, time] : byDetail) {
            throwIfStopped(m_stop);
            const SpanDetail& detail = m_catalog.detail(key.second);
            const std::string_view name = detail.kind == SpanKind::Range
                                              ? withoutSizes(m_catalog.string(detail.name))
                                              : operatorInArguments(m_catalog, detail);
            if (!name.empty())
                byName[{key.first, name}] += time;
        }
        for (const auto& [key, time] : byName) {
            if (TableRow& row = m_table.rows[key.first]; row.launcher.empty() || time > row.gpuOfLauncher) {
                row.launcher = key.second;
                row.gpuOfLauncher = time;
            }
        }
    }

    void addOperatorsInArguments(std::span<const SpanId> outside)
    {
        std::unordered_map<StringId, std::uint32_t> rows;
        for (const SpanId work : outside) {
            throwIfStopped(m_stop);
            const auto [entry, isNew] = rows.try_emplace(m_trace.detail(work).arguments, noIndex);
            if (const auto name = isNew ? operatorName(m_trace, work, SpanId::None) : ""; !name.empty())
                entry->second = rowNamed(name, DetailId::None);
            if (entry->second != noIndex)
                addTo(entry->second, work);
        }
    }

    void sortRows(Grouping grouping)
    {
        std::vector<TableRow> all = std::exchange(m_table.rows, {});
        std::vector<std::uint32_t> order(all.size());
        std::iota(order.begin(), order.end(), 0);
        std::erase_if(
            order, [&all](std::uint32_t row) { return all[row].count == 0 && all[row].host == Duration{}; });
        const auto largestFirst = [&all, grouping](std::uint32_t row) {
            const Duration host = grouping == Grouping::Line ? all[row].host : Duration{};
            return std::tuple{-std::max(all[row].gpu, host), -all[row].host, std::string_view{all[row].name}};
        };
        sortBy(order, largestFirst, m_stop);
        std::vector<std::uint32_t> places(all.size(), noIndex);
        m_table.rows.reserve(order.size());
        for (const std::uint32_t row : order) {
            places[row] = static_cast<std::uint32_t>(m_table.rows.size());
            m_table.rows.push_back(std::move(all[row]));
        }
        for (std::uint32_t& row : m_table.rowOfDetail)
            row = row == noIndex ? noIndex : places[row];
    }

    const Trace& m_trace;
    const Catalog& m_catalog;
    std::string_view m_stepName;
    bool m_takesPausesFromFrames;
    const std::stop_token& m_stop;
    std::vector<bool> m_isCovered;
    std::vector<SpanId> m_work;
    std::unordered_map<std::string, std::uint32_t> m_rowOfName;
    SpanTable m_table;
};

} // namespace

SpanTable tableOf(const Trace& trace, Grouping grouping, const TablePart& part, const std::stop_token& stop)
{
    throwIfStopped(stop);
    return Tabulator{trace, part, stop}.tabulate(grouping);
}

std::string rowName(const Catalog& catalog, DetailId detail, std::string_view stepName)
{
    const SpanDetail& about = catalog.detail(detail);
    const std::string_view name = catalog.string(about.name);
    if (about.kind == SpanKind::Range &&
        (isProfilerStep(name) || (contains(stepName, "#") && seriesName(name) == stepName)))
        return seriesName(name);
    if (isOperator(rangeKindOf(catalog, detail)))
        return std::string{withoutSizes(name)};
    std::string label = spanLabel(catalog, detail);
    // Thrust's and CUB's labels name the algorithm, which says more than its kernels' arguments do.
    if (about.kind == SpanKind::Kernel && label != name && !isOperator(label)) {
        if (const std::size_t at = name.find(label + '<'); at != std::string_view::npos)
            label += templateArguments(name.substr(at + label.size()));
    }
    return label;
}

std::string_view whyEmpty(Grouping grouping)
{
    constexpr auto reasons = nameList(
        "There is no GPU work here.",
        "There are no operators here. To record PyTorch's, use torch.profiler with its CPU activity, or run "
        "the "
        "steps inside torch.autograd.profiler.emit_nvtx() under streamscope record or nsys.",
        "There are no ranges here. To record some, mark parts of the program with NVTX (nvtxRangePush, "
        "torch.cuda.nvtx.range), or under torch.profiler with record_function.",
        "No call here has a line. Use streamscope record, and compile C++ with -g, or give torch.profiler "
        "with_stack=True.");
    return reasons.at(indexOf(grouping));
}

} // namespace streamscope

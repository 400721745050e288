#include "document/span_totals.h"

#include "base/stopping.h"
#include "document/qt_text.h"
#include "formats/shown_paths.h"
#include "trace/operators.h"
#include "trace/stacks.h"

namespace streamscope {
namespace {

double logOf(Duration length)
{
    return std::log(static_cast<double>(std::max<std::int64_t>(length.count(), 1)));
}

/// Wide enough to draw even where every span takes the same time.
double logWidth(const SpanTotal& total)
{
    constexpr double narrowest = 0.02;
    return std::max(logOf(total.longest) - logOf(total.shortest), narrowest);
}

void measureSpans(std::span<SpanTotal> totals, std::span<const std::uint32_t> rowOfDetail, const Trace& trace,
                  std::optional<std::span<const SpanId>> spans, const std::stop_token& stop)
{
    if (totals.empty())
        return;
    const auto forEachSpan = [&](auto action) {
        const auto visit = [&](SpanId id) {
            throwIfStopped(stop);
            if (const std::uint32_t place = rowOfDetail[indexOf(trace.detailId(id))]; place != noIndex)
                action(id, trace.time(id).length(), place);
        };
        if (spans)
            std::ranges::for_each(*spans, visit);
        else
            std::ranges::for_each(trace.spanIds(), visit);
    };

    forEachSpan([&](SpanId id, Duration length, std::uint32_t place) {
        SpanTotal& total = totals[place];
        total.kind = trace.kind(id);
        ++total.count;
        total.total += length;
        total.blocked += trace.isBlocked(id) ? length : Duration{};
        total.shortest = std::min(total.shortest, length);
        if (length > total.longest || total.longestSpan == SpanId::None) {
            total.longest = length;
            total.longestSpan = id;
        }
    });
    std::vector<std::pair<double, double>> scales;
    scales.reserve(totals.size());
    for (const SpanTotal& total : totals)
        scales.emplace_back(logOf(total.shortest), SpanTotal::binCount / logWidth(total));
    forEachSpan([&](SpanId id, Duration length, std::uint32_t place) {
        const auto index =
            static_cast<std::size_t>((logOf(length) - scales[place].first) * scales[place].second);
        SpanTotal::Bin& bin = totals[place].bins.at(std::min(index, SpanTotal::binCount - 1));
        if (bin.count++ == 0)
            bin.example = id;
    });
}

std::vector<SpanTotal> callTotals(const Run& run, std::optional<std::span<const SpanId>> spans,
                                  const std::stop_token& stop)
{
    const Catalog& catalog = run.trace().catalog();
    constexpr std::size_t kinds = enumNames<SpanKind>.size();
    std::vector<SpanTotal> totals;
    std::vector<std::uint32_t> places(run.labels().size() * kinds, noIndex);
    std::vector<std::uint32_t> rowOfDetail;
    for (const RangeKind range : rangeKindsOf(catalog, stop)) {
        const auto detail = static_cast<DetailId>(rowOfDetail.size());
        const SpanKind kind = catalog.detail(detail).kind;
        if (isGpuWork(kind) || isOperator(range) || range == RangeKind::Named ||
            isSample(catalog.detail(detail))) {
            rowOfDetail.push_back(noIndex);
            continue;
        }
        const std::size_t label = indexOf(run.labelId(detail));
        std::uint32_t& place = places[label * kinds + indexOf(kind)];
        if (place == noIndex) {
            place = static_cast<std::uint32_t>(totals.size());
            totals.push_back({.name = run.labels()[label]});
        }
        rowOfDetail.push_back(place);
    }
    measureSpans(totals, rowOfDetail, run.trace(), spans, stop);
    std::erase_if(totals, [](const SpanTotal& total) { return total.count == 0; });
    std::ranges::stable_sort(totals, std::greater{}, &SpanTotal::total);
    return totals;
}

} // namespace

double SpanTotal::binEdge(std::size_t index) const
{
    return std::exp(logOf(shortest) + logWidth(*this) * static_cast<double>(index) / binCount);
}

Totals totalsOf(const Run& run, std::optional<std::span<const SpanId>> spans, const std::stop_token& stop,
                std::string_view stepName)
{
    const Trace& trace = run.trace();
    Totals totals;
    const auto tabulate = [&](Grouping grouping) {
        const SpanTable table = tableOf(trace, grouping, {spans, stepName}, stop);
        totals.gpu = table.gpu;
        std::vector<SpanTotal> rows(table.rows.size());
        measureSpans(rows, table.rowOfDetail, trace, spans, stop);
        for (std::size_t index = 0; index < rows.size(); ++index) {
            const TableRow& figures = table.rows[index];
            SpanTotal& row = rows[index];
            row.name = printable(grouping == Grouping::Line ? shortSite(figures.name) : figures.name);
            row.count = figures.count;
            row.total = grouping == Grouping::Kernel ? figures.gpu : figures.host;
            row.blocked = figures.blocked;
            row.sampled = figures.sampled;
            row.gpu = figures.gpu;
            row.ownGpu = figures.ownGpu;
            row.launcher = printable(figures.launcher);
        }
        return rows;
    };
    totals.kernels = tabulate(Grouping::Kernel);
    totals.operators = tabulate(Grouping::Operator);
    totals.ranges = tabulate(Grouping::Range);
    totals.lines = tabulate(Grouping::Line);
    totals.calls = callTotals(run, spans, stop);
    return totals;
}

std::vector<bool> detailsOfRow(const Run& run, const QString& name)
{
    const Catalog& catalog = run.trace().catalog();
    const std::string plain = name.toStdString();
    const bool mayBeOfSteps = name.contains('#');
    const auto isAtLine = [&plain](std::string_view site) {
        return !plain.empty() && site.back() == plain.back() && shortSite(site) == plain;
    };
    const auto belongs = [&](DetailId id) {
        const SpanDetail& detail = catalog.detail(id);
        const QString& label = run.labels()[indexOf(run.labelId(id))];
        if (detail.site != StringId::Empty && isAtLine(catalog.string(detail.site)))
            return true;
        // The label comes first, because this runs on the GUI thread and rowName() is slow.
        if (isGpuWork(detail.kind))
            return (name.startsWith(label) && printable(rowName(catalog, id)) == name) ||
                   (!plain.empty() && operatorInArguments(catalog, detail) == plain);
        return label == name ||
               ((mayBeOfSteps || label.startsWith(name)) && rowName(catalog, id, plain) == plain);
    };
    std::vector<bool> details;
    while (details.size() < catalog.details().size())
        details.push_back(belongs(static_cast<DetailId>(details.size())));
    return details;
}

Match nextMatch(const Trace& trace, const std::vector<bool>& details, Time time, SpanId from, bool backwards)
{
    using Key = std::pair<Time, SpanId>;
    const Key here{time, from};
    std::optional<Key> first;
    std::optional<Key> last;
    std::optional<Key> previous;
    std::optional<Key> next;
    std::size_t before = 0;
    std::size_t after = 0;
    Match match;
    for (const SpanId id : trace.spanIds()) {
        if (!details[indexOf(trace.detailId(id))])
            continue;
        const Key key{trace.start(id), id};
        ++match.count;
        first = std::min(first.value_or(key), key);
        last = std::max(last.value_or(key), key);
        // With nothing selected, a span that starts at `time` itself lies ahead.
        if (from == SpanId::None ? key.first >= time : key > here) {
            ++after;
            next = std::min(next.value_or(key), key);
        } else if (key != here) {
            ++before;
            previous = std::max(previous.value_or(key), key);
        }
    }
    if (match.count == 0)
        return match;
    match.span = (backwards ? previous.value_or(*last) : next.value_or(*first)).second;
    if (backwards)
        match.rank = previous ? before : match.count;
    else
        match.rank = next ? match.count - after + 1 : 1;
    return match;
}

} // namespace streamscope

#include "export/picture_legend.h"

#include <QFontMetricsF>

namespace streamscope {
namespace {

constexpr qsizetype mostNamed = 3;
constexpr double widestName = 150;
/// Of its kind's time in view.
constexpr double leastShare = 0.05;

struct Bars {
    double total = 0; ///< Pixels, like the next.
    double widest = 0;
};
/// A blocked call's role, or else the span's kind.
using Sort = std::optional<SpanKind>;
using BarsByName = std::map<QString, Bars>;

void addBars(std::map<Sort, BarsByName>& sorts, const Geometry& geometry, const Track& track)
{
    const Run& run = geometry.run(track.section);
    const Trace& trace = run.trace();
    const Interval shown = geometry.viewport().on(run.origin());
    for (const Row& row : trace.rows(track.lane)) {
        for (const SpanId span : trace.spansIn(row, shown)) {
            const SpanKind kind = trace.kind(span);
            if (run.isFinalWait(span) ||
                (kind != SpanKind::Kernel && kind != SpanKind::Copy && kind != SpanKind::Call) ||
                run.isCommunication(trace.detailId(span)))
                continue;
            const Duration seen =
                std::min(trace.end(span), shown.end) - std::max(trace.start(span), shown.start);
            const double width = ratio(seen, shown.length()) * geometry.plot().width();
            Bars& bars = sorts[trace.isBlocked(span) ? Sort{} : kind][run.label(span)];
            bars = {bars.total + width, std::max(bars.widest, width)};
        }
    }
}

QStringList unlabelledIn(const BarsByName& names)
{
    constexpr double labelMargins = 10;
    std::vector<std::pair<QString, Bars>> ranked{names.begin(), names.end()};
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second.total; });
    double all = 0;
    for (const auto& [name, bars] : ranked)
        all += bars.total;
    const QFontMetricsF metrics{appFont(11)};
    QStringList unlabelled;
    for (const auto& [name, bars] : ranked | std::views::take(mostNamed)) {
        if (bars.total >= leastShare * all &&
            bars.widest < std::min(metrics.horizontalAdvance(name), widestName) + labelMargins)
            unlabelled << metrics.elidedText(name, Qt::ElideMiddle, widestName);
    }
    unlabelled.removeDuplicates();
    return unlabelled;
}

} // namespace

std::vector<LegendItem> pictureLegendOf(const Geometry& geometry, const Theme& theme)
{
    std::map<Sort, BarsByName> sorts;
    for (const Track& track : geometry.visibleTracks()) {
        if (track.kind == TrackKind::Lane && track.lane != LaneId::None)
            addBars(sorts, geometry, track);
    }
    std::vector<LegendItem> legend = legendOf(geometry.chart(), theme);
    for (LegendItem& item : legend) {
        if (!item.kind && !item.isOfBlockedCalls)
            continue;
        if (const QStringList names = unlabelledIn(sorts[item.kind]); !names.isEmpty())
            item.label = (item.kind == SpanKind::Copy ? "" : item.label + ": ") + names.join(", ");
    }
    return legend;
}

} // namespace streamscope

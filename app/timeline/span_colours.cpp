#include "timeline/span_colours.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "trace/stacks.h"
#include "trace/swap_periods.h"

#include <QHash>

namespace streamscope {
namespace {

bool hasSamples(const Run& run)
{
    const Trace& trace = run.trace();
    for (std::size_t lane = 0; lane < trace.catalog().lanes().size(); ++lane) {
        const std::span<const Row> rows = trace.rows(static_cast<LaneId>(lane));
        if (!rows.empty() && !rows.front().empty() && isSample(trace.detail(rows.front().front())))
            return true;
    }
    return false;
}

} // namespace

SpanColours::SpanColours(const Section& section, const Run& run, ColourBy colourBy, const Theme& theme)
    : m_run(run),
      m_emphasis(&run == section.run.get() ? section.emphasis.get() : nullptr),
      m_causes(&run == section.run.get() ? section.causes.get() : nullptr),
      m_colourBy(colourBy),
      m_communication(theme.communication.rgb()),
      m_blocked(theme.blocked.rgb()),
      m_canvas(theme.canvas.rgb())
{
    for (std::size_t kind = 0; kind < m_kinds.size(); ++kind)
        m_kinds.at(kind) = theme.of(static_cast<SpanKind>(kind)).rgb();
    for (std::size_t index = 0; index < m_series.size(); ++index)
        m_series.at(index) = theme.series(index).rgb();
    if (colourBy != ColourBy::Stream)
        return;
    m_streams.assign(run.trace().catalog().lanes().size(), theme.call.rgb());
    std::size_t index = 0;
    for (const StreamStatistics& stream : run.statistics().streams)
        m_streams[indexOf(stream.lane)] = m_series.at(index++ % m_series.size());
}

QRgb SpanColours::of(SpanId span, DetailId detail) const
{
    constexpr double fadedShare = 0.2;
    const QRgb colour = unfaded(span, detail);
    return isFaded(span, detail) ? mixed(colour, m_canvas, fadedShare).rgb() : colour;
}

QRgb SpanColours::unfaded(SpanId span, DetailId detail) const
{
    const Trace& trace = m_run.trace();
    const SpanKind kind = trace.catalog().detail(detail).kind;
    if (m_colourBy == ColourBy::Cause) {
        const bool isKnown = m_causes != nullptr && indexOf(span) < m_causes->ofSpan.size();
        const std::uint8_t cause = isKnown ? m_causes->ofSpan[indexOf(span)] : CauseColours::none;
        return cause == CauseColours::none ? m_kinds[indexOf(SpanKind::Range)]
                                           : m_series[cause % m_series.size()];
    }
    if (isSample(trace.catalog().detail(detail)) || (kind == SpanKind::Overhead && isSwapPeriod(trace, span)))
        return m_kinds[indexOf(SpanKind::Range)];
    if (kind == SpanKind::Call && trace.isBlocked(span) && !m_run.isFinalWait(span))
        return m_blocked;
    if (m_colourBy == ColourBy::Name && isStreamWork(kind)) {
        // By the text, so that a kernel has one colour in every run.
        return m_series[qHash(m_run.labels()[indexOf(m_run.labelId(detail))]) % m_series.size()];
    }
    if (m_colourBy == ColourBy::Stream) {
        if (const LaneId stream = trace.streamOf(span); stream != LaneId::None)
            return m_streams[indexOf(stream)];
    }
    return m_run.isCommunication(detail) ? m_communication : m_kinds[indexOf(kind)];
}

std::vector<LegendItem> legendOf(const Chart& chart, const Theme& theme)
{
    const auto anyRun = [&chart](auto test) {
        return std::ranges::any_of(chart.sections, [&](const Section& section) {
            return test(*section.run) || (section.afterglow && test(*section.afterglow));
        });
    };
    std::vector<LegendItem> legend;
    if (chart.sections.empty())
        return legend;
    const bool byCause = chart.colourBy == ColourBy::Cause;
    if (const auto& causes = chart.sections.front().causes; byCause && causes) {
        for (const QString& name : causes->names)
            legend.push_back({name, theme.series(legend.size())});
    }
    if (byCause)
        legend.push_back({"part of no finding", theme.range});
    else if (chart.colourBy != ColourBy::Kind)
        legend.push_back({"a colour for each " + toQt(nameOf(chart.colourBy)).toLower(), theme.series(0),
                          Swatch::Solid, SpanKind::Kernel});

    constexpr auto names = nameList("kernel", "copy", "memset", "callback", "CUDA call", "range", "overhead");
    for (std::size_t index = 0; index < names.size(); ++index) {
        const auto kind = static_cast<SpanKind>(index);
        const bool keepsColour = chart.colourBy == ColourBy::Kind || (!byCause && !isStreamWork(kind));
        if (keepsColour && anyRun([kind](const Run& run) { return run.has(kind); }))
            legend.push_back({toQt(names.at(index)), theme.of(kind), Swatch::Solid, kind});
        if (kind == SpanKind::Kernel && keepsColour && anyRun(std::mem_fn(&Run::hasCommunication)))
            legend.push_back({"communication", theme.communication});
        if (kind == SpanKind::Kernel &&
            anyRun([](const Run& run) { return run.has(SpanKind::Kernel) && !hasOneStream(run); }))
            legend.push_back({"beside another stream (%)", theme.kernel, Swatch::OverlapBand});
        if (kind == SpanKind::Call && anyRun([](const Run& run) { return run.hasBlockedCalls(); }))
            legend.push_back(
                {"host blocked", byCause ? theme.call : theme.blocked, Swatch::Hatched, {}, true});
        if (kind == SpanKind::Call && !byCause && anyRun([](const Run& run) { return run.hasFinalWaits(); }))
            legend.push_back({"final synchronize", theme.call, Swatch::Hatched});
    }
    if (!byCause && anyRun(hasSamples))
        legend.push_back({"Python, sampled", theme.range});
    if (anyRun([](const Run& run) { return run.hasApproximateSpans(); }))
        legend.push_back({"approximate", theme.kernel, Swatch::Dashed});
    if (anyRun([](const Run& run) { return run.isRunning() && !run.isLabRun() && run.has(SpanKind::Call); }))
        legend.push_back({"issued, not yet reported", theme.range, Swatch::Dashed});
    return legend;
}

} // namespace streamscope

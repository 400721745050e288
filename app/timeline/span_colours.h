#pragma once

#include "timeline/chart.h"
#include "timeline/theme.h"

namespace streamscope {

/// The colour of each span of one run, under the chart's colouring and its section's emphasis.
class SpanColours {
public:
    /// `run` is the section's own or its afterglow. All three must outlive it.
    SpanColours(const Section& section, const Run& run, ColourBy colourBy, const Theme& theme);

    QRgb of(SpanId span, DetailId detail) const;
    bool isFaded(SpanId span, DetailId detail) const
    {
        return m_emphasis && !m_emphasis->covers(span, detail);
    }

private:
    QRgb unfaded(SpanId span, DetailId detail) const;

    const Run& m_run;
    const Emphasis* m_emphasis;
    const CauseColours* m_causes;
    ColourBy m_colourBy;
    std::array<QRgb, enumNames<SpanKind>.size()> m_kinds{};
    std::array<QRgb, 16> m_series{};
    std::vector<QRgb> m_streams; ///< By lane.
    QRgb m_communication;
    QRgb m_blocked;
    QRgb m_canvas;
};

enum class Swatch : std::uint8_t { Solid, Hatched, Dashed, OverlapBand };

struct LegendItem {
    QString label;
    QColor colour;
    Swatch swatch = Swatch::Solid;
    std::optional<SpanKind> kind; ///< Where it stands for the spans of one.
    bool isOfBlockedCalls = false;
};

/// Only what the chart has.
std::vector<LegendItem> legendOf(const Chart& chart, const Theme& theme);

} // namespace streamscope

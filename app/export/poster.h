#pragma once

#include "document/insight.h"
#include "export/canvas.h"
#include "export/page.h"
#include "formats/statistics_report.h"
#include "timeline/chart_painter.h"

namespace streamscope {

/// A finding, as a picture says it.
struct Callout {
    /// The first finding, if there is one.
    static std::optional<Callout> of(const Insight& insight);

    QString title;
    QString gain;
    QString advice;
    /// In the first section, as Finding::evidence. It points at the first of them that is in view.
    std::vector<SpanId> waits;
    std::vector<Interval> waitTimes;
};

/// A chart as a picture that stands by itself: title, settings, figures, the GPU's name and a legend.
struct Poster {
    /// The whole of one run.
    static Poster of(RunPtr run);
    static Viewport wholeOf(const Chart& chart);

    /// Lines the sections up on a typical step, and shows that. Without steps it shows all.
    void showTypicalStep();
    void showStep(std::size_t step);
    /// With the lanes and, unless it is dark, the theme that suit it.
    void setPreset(Preset preset);

    Chart chart; ///< Not empty.
    Viewport viewport;
    bool scrolls = false; ///< It is one of many frames, which must all have the same lanes.
    Annotations annotations;
    RunPtr measuredPart; ///< Of the first run. Where there is one, the figures are its own.
    QString title;
    /// For runs of equal rank. It takes the place of the first one's settings and figures.
    std::optional<QString> subtitle;
    const Theme* theme = &Theme::light();
    Page page;
    std::optional<Callout> callout;
    FigureTable table; ///< Above the chart. It may have no rows.
    QStringList notes; ///< The user's own, under it.
};

/// Refers to `poster`, which must outlive it. Any thread may call this. Throws InputError.
Drawing drawingOf(const Poster& poster);

} // namespace streamscope

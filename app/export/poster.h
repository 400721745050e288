#pragma once

#include "export/canvas.h"
#include "timeline/chart_painter.h"

namespace streamscope {

/// A chart as a picture that stands by itself: title, settings, figures, the GPU's name and a legend.
struct Poster {
    /// The whole of one run.
    static Poster of(RunPtr run);
    static Viewport wholeOf(const Chart& chart);

    Chart chart; ///< Not empty.
    Viewport viewport;
    Annotations annotations;
    QString title;
    /// For runs of equal rank. It takes the place of the first one's settings and figures.
    std::optional<QString> subtitle;
    const Theme* theme = &Theme::light();
    int width = 1400;
};

/// Refers to `poster`, which must outlive it. Any thread may call this. Throws InputError.
Drawing drawingOf(const Poster& poster);

} // namespace streamscope

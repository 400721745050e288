#pragma once

#include "timeline/chart_painter.h"

#include <QImage>

#include <filesystem>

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

// All of these throw InputError, and any thread may call them.

QSize posterSize(const Poster& poster);
QImage posterImage(const Poster& poster, double scale);
QByteArray posterSvg(const Poster& poster);

/// In the format that the extension names. `scale` is for PNG.
QByteArray posterBytes(const Poster& poster, const std::filesystem::path& name, double scale);
/// The same. A failure leaves an earlier file as it was.
void savePoster(const Poster& poster, const std::filesystem::path& path, double scale);

} // namespace streamscope

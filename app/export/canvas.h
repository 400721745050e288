#pragma once

#include "document/application.h"

#include <QImage>
#include <QPaintEngine>
#include <QPainter>

#include <filesystem>
#include <functional>
#include <memory>

// Anything that a QPainter can draw, as PNG, SVG or PDF. All of these throw InputError.
namespace streamscope {

struct Drawing {
    QSize size;
    QString title;
    std::function<void(QPaintDevice& device, double scale)> paint;
};

/// How a Drawing paints. A painter's destructor writes out the whole of an SVG or a PDF, and would abort the
/// program for lack of memory. This ends the painter itself, or else leaves it nothing to end.
template <typename Painter = QPainter>
void paintOn(QPaintDevice& device, auto paint)
{
    Painter painter{&device};
    try {
        paint(painter);
        painter.end();
    } catch (...) {
        device.paintEngine()->setActive(false);
        throw;
    }
}

QImage imageOf(const Drawing& drawing, double scale);
std::string svgOf(const Drawing& drawing);
/// In the format that the extension names. `scale` is for PNG.
std::string fileBytes(const Drawing& drawing, const std::filesystem::path& name, double scale);

/// Fonts and widgets need an application. This one has no display. Null where there is one already.
[[nodiscard]] std::unique_ptr<Application> offscreenApplication();

} // namespace streamscope

#pragma once

#include <QImage>

#include <array>
#include <filesystem>
#include <functional>
#include <memory>

class QCoreApplication;

// Anything that a QPainter can draw, as PNG, SVG or PDF. All of these throw InputError.
namespace streamscope {

struct Drawing {
    QSize size;
    QString title;
    std::function<void(QPaintDevice& device, double scale)> paint;
};

QImage imageOf(const Drawing& drawing, double scale);
QByteArray svgOf(const Drawing& drawing);
QByteArray pdfOf(const Drawing& drawing);
/// In the format that the extension names. `scale` is for PNG.
QByteArray fileBytes(const Drawing& drawing, const std::filesystem::path& name, double scale);

/// Fonts and widgets need an application. This one has no display, and is made only where there is none.
class OffscreenApplication {
public:
    OffscreenApplication();
    ~OffscreenApplication();
    OffscreenApplication(const OffscreenApplication&) = delete;
    OffscreenApplication& operator=(const OffscreenApplication&) = delete;

private:
    std::array<std::string, 3> m_words{"streamscope", "-platform", "offscreen"};
    std::array<char*, 4> m_arguments{m_words[0].data(), m_words[1].data(), m_words[2].data(), nullptr};
    int m_count = 3;
    std::unique_ptr<QCoreApplication> m_application;
};

} // namespace streamscope

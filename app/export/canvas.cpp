#include "export/canvas.h"

#include "base/installation.h"
#include "document/shared_text.h"
#include "export/outlined_text.h"
#include "export/picture.h"

#include <QBuffer>
#include <QPdfWriter>
#include <QSvgGenerator>

#include <fmt/format.h>

namespace streamscope {
namespace {

/// After paintOn() has failed, Qt would warn that the device is still being painted.
template <typename Device>
class Abandonable final : public Device {
public:
    using Device::Device;
    ~Abandonable() override { this->painters = 0; }
};

std::string pdfOf(const Drawing& drawing)
{
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    Abandonable<QPdfWriter> writer{&buffer};
    writer.setTitle(withoutHomeFolders(drawing.title));
    writer.setCreator("Streamscope");
    writer.setResolution(qRound(Length::pixelsInInch));
    writer.setPageLayout(
        {QPageSize{QSizeF{drawing.size} / Length::pixelsInInch, QPageSize::Inch, {}, QPageSize::ExactMatch},
         QPageLayout::Portrait, QMarginsF{}});
    drawing.paint(writer, 1);
    return buffer.data().toStdString();
}

} // namespace

QImage imageOf(const Drawing& drawing, double scale)
{
    // Qt's rasterizer works in 16-bit coordinates.
    constexpr double longestSide = 32'000;
    constexpr double mostPixels = 400e6;
    constexpr double leastScale = 0.1;
    if (std::isnan(scale) || scale < leastScale)
        throw InputError(fmt::format("a picture's scale must be at least {}, not {}", leastScale, scale));
    const QSizeF size = QSizeF{drawing.size} * scale;
    QImage image;
    if (std::max(size.width(), size.height()) <= longestSide && size.width() * size.height() <= mostPixels)
        image = QImage{size.toSize(), QImage::Format_RGB32};
    if (image.isNull()) {
        throw InputError(fmt::format("a PNG of {:.0f} by {:.0f} pixels is too large: lower the scale or the "
                                     "width, or export SVG or PDF",
                                     size.width(), size.height()));
    }
    drawing.paint(image, scale);
    return image;
}

std::string svgOf(const Drawing& drawing)
{
    QBuffer buffer;
    Abandonable<QSvgGenerator> generator;
    generator.setOutputDevice(&buffer);
    generator.setResolution(96);
    generator.setSize(drawing.size);
    generator.setViewBox(QRect{QPoint{}, drawing.size});
    // Qt before 6.5 writes these two unescaped, so they hold nothing from the trace.
    generator.setTitle("CUDA stream timeline");
    generator.setDescription("Drawn by Streamscope");
    drawing.paint(generator, 1);
    return withOutlinedText(QString::fromUtf8(buffer.data())).toStdString();
}

std::string fileBytes(const Drawing& drawing, const std::filesystem::path& name, double scale)
{
    if (!isPicturePath(name))
        throw InputError(fmt::format("{}: a picture's name must end in .png, .svg or .pdf", name.string()));
    const std::string extension = lowercase(name.extension().string());
    if (extension != ".png")
        return extension == ".svg" ? svgOf(drawing) : pdfOf(drawing);
    QBuffer buffer;
    QImage image = imageOf(drawing, scale);
    image.setText("Software", "Streamscope"); // By which a later export knows that it may replace the file.
    // So that a page of a paper places it at its size.
    const int dotsInMetre = qRound(Length::ofMillimetres(1000).pixels * scale);
    image.setDotsPerMeterX(dotsInMetre);
    image.setDotsPerMeterY(dotsInMetre);
    if (!image.save(&buffer, "PNG"))
        throw InputError("the picture could not be encoded as PNG");
    return buffer.data().toStdString();
}

std::unique_ptr<Application> offscreenApplication()
{
    if (QCoreApplication::instance() != nullptr)
        return nullptr;
    // A server lacks a desktop's settings. Pictures need none, so nothing should complain of that.
    if (std::error_code ignored;
        !environmentVariable("FONTCONFIG_FILE") && !std::filesystem::exists("/etc/fonts/fonts.conf", ignored))
        qputenv("FONTCONFIG_FILE", (resourceDirectory() / "fonts" / "fonts.conf").c_str());
    const QtMessageHandler usual =
        qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& message) {
            if (type != QtWarningMsg || !message.startsWith("QStandardPaths"))
                std::fputs(qPrintable(message + '\n'), stderr);
        });
    auto application = std::make_unique<Application>("offscreen");
    qInstallMessageHandler(usual);
    return application;
}

} // namespace streamscope

#include "export/picture.h"

#include "base/installation.h"
#include "document/qt_text.h"
#include "export/poster.h"

#include <QGuiApplication>

namespace streamscope {
namespace {

/// Fonts need an application. This one has no display, and is made only where the caller has none.
class OffscreenApplication {
public:
    OffscreenApplication()
    {
        if (QCoreApplication::instance() != nullptr)
            return;
        // A server lacks a desktop's settings. Pictures need none, so nothing should complain of that.
        if (std::error_code ignored; !environmentVariable("FONTCONFIG_FILE") &&
                                     !std::filesystem::exists("/etc/fonts/fonts.conf", ignored))
            qputenv("FONTCONFIG_FILE", (resourceDirectory() / "fonts" / "fonts.conf").c_str());
        const QtMessageHandler usual =
            qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& message) {
                if (type != QtWarningMsg || !message.startsWith("QStandardPaths"))
                    std::fputs(qPrintable(message + '\n'), stderr);
            });
        m_application.emplace(m_count, m_arguments.data());
        qInstallMessageHandler(usual);
    }

private:
    std::string m_name = "streamscope";
    std::string m_option = "-platform";
    std::string m_platform = "offscreen";
    std::array<char*, 4> m_arguments{m_name.data(), m_option.data(), m_platform.data(), nullptr};
    int m_count = 3;
    std::optional<QGuiApplication> m_application;
};

Poster posterOf(const TracePtr& trace, const PictureOptions& options)
{
    Poster poster = Poster::of(makeRun(trace, Arrival::Opened));
    poster.width = options.width;
    poster.theme = options.theme == ThemeName::Dark ? &Theme::dark() : &Theme::light();
    if (!options.title.empty())
        poster.title = printable(options.title);
    return poster;
}

} // namespace

bool isPicturePath(const std::filesystem::path& path)
{
    const std::string extension = lowercase(path.extension().string());
    return extension == ".png" || extension == ".svg" || extension == ".pdf";
}

void exportPicture(const TracePtr& trace, const std::filesystem::path& path, const PictureOptions& options)
{
    const OffscreenApplication application;
    savePoster(posterOf(trace, options), path, options.scale);
}

std::string pictureSvg(const TracePtr& trace, const PictureOptions& options)
{
    const OffscreenApplication application;
    return posterSvg(posterOf(trace, options)).toStdString();
}

} // namespace streamscope

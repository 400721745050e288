#include "export/picture.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "export/canvas.h"
#include "export/poster.h"

namespace streamscope {
namespace {

Poster posterOf(const TracePtr& trace, const PictureOptions& options)
{
    Poster poster = Poster::of(makeRun(trace, Arrival::Opened));
    Section& section = poster.chart.sections.front();
    section.pace = options.steps ? paceOf(*trace, *options.steps) : section.run->findPace();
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
    const auto application = offscreenApplication();
    writeFile(path, fileBytes(drawingOf(posterOf(trace, options)), path, options.scale));
}

std::string pictureSvg(const TracePtr& trace, const PictureOptions& options)
{
    const auto application = offscreenApplication();
    return svgOf(drawingOf(posterOf(trace, options)));
}

} // namespace streamscope

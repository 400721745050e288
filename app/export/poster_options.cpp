#include "export/poster_options.h"

#include "base/files.h"
#include "document/qt_text.h"
#include "export/animation.h"

#include <fmt/format.h>

namespace streamscope {

void applyPage(Poster& poster, const PictureOptions& options, const std::filesystem::path& name)
{
    const std::string extension = lowercase(name.extension().string());
    poster.theme = options.theme == ThemeName::Dark ? &Theme::dark() : &Theme::light();
    poster.setPreset(
        options.preset.value_or(extension == ".pdf" && !options.width ? Preset::Paper : Preset::Screen));
    Page& page = poster.page;
    // A slide keeps its shape, and its type its share of it.
    if (options.width && page.height) {
        page.height->pixels *= options.width->in(page.width);
        page.typeSize.pixels = std::clamp(page.typeSize.pixels * options.width->in(page.width),
                                          Page::leastType.pixels, Page::mostType.pixels);
    }
    page.width = options.width.value_or(page.width);
    page.height = options.height ? options.height : page.height;
    page.typeSize = options.typeSize.value_or(page.typeSize);
    page.scale = options.scale.value_or(extension == ".gif" ? 1 : page.scale);
    if (!options.lanes.empty())
        poster.chart.lanes.omitted = {LaneSort::Host, LaneSort::Streams, LaneSort::Kernels, LaneSort::Memory};
    for (const std::string& lane : options.lanes)
        poster.chart.lanes.omitted.erase(parseEnum<LaneSort>(lane, "lane"));
    if (!options.colourBy.empty())
        poster.chart.colourBy = parseEnum<ColourBy>(options.colourBy, "colouring");
}

void applyWords(Poster& poster, const PictureOptions& options)
{
    if (!options.title.empty())
        poster.title = printable(options.title);
    if (options.names.size() > poster.chart.sections.size()) {
        throw InputError(fmt::format("{} were given for {}", counted(options.names.size(), "name"),
                                     counted(poster.chart.sections.size(), "run")));
    }
    for (std::size_t index = 0; index < options.names.size(); ++index)
        poster.chart.sections[index].caption = printable(options.names[index]);
    for (const std::string& note : options.notes)
        poster.notes << printable(note);
}

std::string posterBytes(const Poster& poster, const std::filesystem::path& name)
{
    return lowercase(name.extension().string()) == ".gif"
               ? gifOf(poster)
               : fileBytes(drawingOf(poster), name, poster.page.scale);
}

void savePoster(const Poster& poster, const std::filesystem::path& path)
{
    writeFile(path, posterBytes(poster, path));
}

} // namespace streamscope

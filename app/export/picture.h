#pragma once

#include "compare/comparison.h"
#include "export/page.h"
#include "steps/steps.h"

#include <filesystem>

// Pictures of traces, for callers that know nothing of Qt. They need no display and no system fonts.
// Call them on the main thread: they make an offscreen QApplication if there is none.
namespace streamscope {

enum class ThemeName : std::uint8_t { Light, Dark };
constexpr auto namesOf(ThemeName)
{
    return nameList("light", "dark");
}

struct PictureOptions {
    /// Without one, that for a screen. A PDF of no given width is for a paper.
    std::optional<Preset> preset;
    // These take the place of the preset's.
    std::optional<Length> width;
    std::optional<Length> height;
    std::optional<Length> typeSize;
    std::optional<double> scale;
    std::vector<std::string> lanes; ///< Names of LaneSort.

    ThemeName theme = ThemeName::Light;
    std::string colourBy;           ///< A name of ColourBy. Empty: as the window would.
    std::string title;              ///< Empty: the trace's own.
    std::vector<std::string> names; ///< Of the runs, from the top.
    std::vector<std::string> notes;
    bool hasCallout = true;
    bool hasPreview = false; ///< The first finding's fix is drawn under the run.
};

struct Pictured {
    TracePtr trace;
    /// What the figures are of, with null for the whole trace. Without it, the steps that findSteps() finds.
    std::optional<StepsPtr> steps;
};

/// Whether the name ends in .png, .svg or .pdf, in any letter case.
bool isPicturePath(const std::filesystem::path& path);

/// The runs one under another. It writes the format that the extension names, which may also be .gif, or
/// throws InputError and leaves an earlier file as it was.
void exportPicture(std::span<const Pictured> runs, const std::filesystem::path& path,
                   const PictureOptions& options = {});

/// The same picture as an SVG document. Throws InputError.
std::string pictureSvg(std::span<const Pictured> runs, const PictureOptions& options = {});

/// A picture, a report or Markdown, by the extension. `runs` are the typical one of each side.
void exportComparison(const Comparison& comparison, std::span<const Pictured, 2> runs,
                      const std::filesystem::path& path, const PictureOptions& options = {});

} // namespace streamscope

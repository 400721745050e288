#pragma once

#include "steps/steps.h"

#include <filesystem>

// Pictures of a whole trace, for callers that know nothing of Qt. They need no display and no system fonts.
// Call them on the main thread: they make an offscreen QApplication if there is none.
namespace streamscope {

enum class ThemeName : std::uint8_t { Light, Dark };
constexpr auto namesOf(ThemeName)
{
    return nameList("light", "dark");
}

struct PictureOptions {
    static constexpr int leastWidth = 480;
    static constexpr int mostWidth = 20'000;

    int width = 1400; ///< In pixels at scale 1. The height follows from the lanes.
    double scale = 2; ///< PNG only: image pixels for each of those.
    ThemeName theme = ThemeName::Light;
    std::string title; ///< Empty: the trace's own.
    /// What the figures are of, with null for the whole trace. Without it, the steps that findSteps() finds.
    std::optional<StepsPtr> steps;
};

/// Whether the name ends in .png, .svg or .pdf, in any letter case.
bool isPicturePath(const std::filesystem::path& path);

/// Writes the format that the extension names, or throws InputError and leaves an earlier file as it was.
void exportPicture(const TracePtr& trace, const std::filesystem::path& path,
                   const PictureOptions& options = {});

/// The same picture as an SVG document. Throws InputError.
std::string pictureSvg(const TracePtr& trace, const PictureOptions& options = {});

} // namespace streamscope

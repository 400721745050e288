#pragma once

#include "base/text.h"

#include <optional>

namespace streamscope {

enum class Preset : std::uint8_t { Screen, Slide, Paper, Column };
constexpr auto namesOf(Preset)
{
    return nameList("screen", "slide", "paper", "column");
}

/// A length on a page.
struct Length {
    static constexpr double pixelsInInch = 96;

    static constexpr Length ofInches(double inches) { return {inches * pixelsInInch}; }
    static constexpr Length ofMillimetres(double millimetres) { return ofInches(millimetres / 25.4); }
    static constexpr Length ofPoints(double points) { return ofInches(points / 72); }
    /// "180mm", "8.5 cm", "3.5in" or "252pt". A bare number is in `unit`. Throws InputError.
    static Length fromText(std::string_view text, Length unit = {1});

    double in(Length unit) const { return pixels / unit.pixels; }

    double pixels = 0;
};

/// The size of a picture and of its type.
struct Page {
    /// Of a bar's label on a screen. All else that is drawn keeps its proportion to that.
    static constexpr Length screenType{11};
    static constexpr Length leastType = Length::ofPoints(4);
    static constexpr Length mostType = Length::ofPoints(72);
    static constexpr Length leastSide{120};
    static constexpr Length leastWidth{300};
    static constexpr Length mostSide{20'000};

    static Page of(Preset preset);

    Length width{1400};
    std::optional<Length> height; ///< Without it, what the lanes need.
    Length typeSize = screenType; ///< Smaller where the lanes would not fit in `height`.
    double scale = 2;             ///< PNG and GIF: image pixels for each of the page's.
    bool isBrief = false;         ///< A line of figures, in place of the settings and the large figures.
};

} // namespace streamscope

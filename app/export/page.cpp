#include "export/page.h"

#include "base/quantities.h"

namespace streamscope {

Length Length::fromText(std::string_view text, Length unit)
{
    constexpr std::array units{std::pair{"mm", ofMillimetres(1)}, std::pair{"cm", ofMillimetres(10)},
                               std::pair{"in", ofInches(1)}, std::pair{"pt", ofPoints(1)},
                               std::pair{"px", Length{1}}};
    std::string number = lowercase(trimmed(text));
    if (const auto* const named =
            std::ranges::find_if(units, [&](auto each) { return number.ends_with(each.first); });
        named != units.end()) {
        unit = named->second;
        number.resize(number.size() - 2);
    }
    return {parseNumber(trimmed(number)) * unit.pixels};
}

Page Page::of(Preset preset)
{
    switch (preset) {
    case Preset::Slide: return {Length{1280}, Length{720}, Length::ofPoints(14), 1.5, true};
    case Preset::Paper: return {Length::ofMillimetres(178), {}, Length::ofPoints(7), 4, true};
    case Preset::Column: return {Length::ofMillimetres(85), {}, Length::ofPoints(7), 4, true};
    case Preset::Screen: break;
    }
    return {};
}

} // namespace streamscope

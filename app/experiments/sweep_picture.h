#pragma once

#include "export/picture.h"
#include "lab/sweep.h"

namespace streamscope {

enum class SweepForm : std::uint8_t { HeatMap, Lines };
constexpr auto namesOf(SweepForm)
{
    return nameList("heat-map", "lines");
}

struct SweepView {
    SweepMetric metric = SweepMetric::Wall;
    SweepForm form = SweepForm::HeatMap; ///< One knob is always drawn as a line.
};

/// Like exportPicture(), for callers that know nothing of Qt.
void exportSweep(const Sweep& sweep, SweepView view, const std::filesystem::path& path, ThemeName theme);

} // namespace streamscope

#pragma once

#include "timeline/theme.h"

#include <QVariantMap>
#include <QWidget>

// What the window keeps of its appearance from one start to the next.
namespace streamscope {

/// The theme in the preferences, or else the one that matches the desktop.
const Theme& applyPreferredTheme(double magnification);

/// The positions of the splitters under `top`, by name.
QVariantMap layoutOf(const QWidget& top);
void restoreLayout(QWidget& top, const QVariantMap& state);

} // namespace streamscope

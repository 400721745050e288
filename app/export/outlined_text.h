#pragma once

#include <QString>

namespace streamscope {

/// Gives each text of an SVG that Qt has written the outlines of its letters, so that it looks the same
/// without our font. The text stays, unseen, to be found and copied.
QString withOutlinedText(const QString& svg);

} // namespace streamscope

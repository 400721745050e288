#pragma once

#include "formats/shown_paths.h"

#include <QString>

namespace streamscope {

/// For all text in a chart, since any chart may become a picture that is passed on.
inline QString withoutHomeFolders(const QString& text)
{
    return text.contains('/') || text.contains('\\')
               ? QString::fromStdString(withoutHomeFolders(text.toStdString()))
               : text;
}

} // namespace streamscope

#pragma once

#include "export/poster.h"

namespace streamscope {

/// Whether it has several runs, or a toggle.
bool canAnimate(const Chart& chart);

/// An animated GIF. Several runs take turns on one time axis, and one run scrolls past its first toggle.
/// Throws InputError for a run without any.
std::string gifOf(const Poster& poster);

} // namespace streamscope

#pragma once

#include "compare/comparison.h"
#include "export/poster.h"

namespace streamscope {

/// `chart` has the two sides. It is shown on a typical step, under the verdict and the figures.
Poster posterOf(const Comparison& comparison, Chart chart);

/// A picture, a report or Markdown, by the name's extension. Throws InputError.
std::string comparisonBytes(const Comparison& comparison, Poster poster, const std::filesystem::path& name);

} // namespace streamscope

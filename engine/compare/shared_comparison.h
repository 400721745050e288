#pragma once

#include "compare/comparison.h"
#include "formats/statistics_report.h"

// A comparison for other people to read.
namespace streamscope {

/// The figures, and then the findings and the work where there are any.
std::vector<FigureTable> comparisonTables(const Comparison& comparison);
/// "train.py, MEASURED on NVIDIA H100, 60 steps".
std::string describe(const Comparison::Side& side);

/// For a pull request. Names are code, so that none becomes a link or a mention.
std::string comparisonMarkdown(const Comparison& comparison, std::string_view title);
std::string comparisonHtml(const Comparison& comparison, const std::string& title, std::string svg);

} // namespace streamscope

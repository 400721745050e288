#pragma once

#include "formats/statistics_report.h"
#include "steps/overview.h"

namespace streamscope {

/// One finding in words. All of it is plain text.
struct ReportFinding {
    std::string title;
    std::string cause;
    std::string confidence;
    std::string place;
    std::string gain;
    std::string summary;
    std::string advice;
    std::string fix;
    std::vector<std::string> remarks; ///< Assumptions, and the ordering that a removed wait gave.
};

struct ReportContent {
    std::string title; ///< Empty: the trace's own.
    std::string svg;   ///< A whole SVG document of our own making. May be empty.
    std::vector<ReportFinding> findings;
    std::vector<std::string> notes; ///< Beside the trace's own caveats, which the report adds itself.
    std::string headline;           ///< Ahead of the findings, or in their place. May be empty.
    Overview overview;
};

/// One page with the picture, the figures and the findings. It loads nothing and runs no script.
std::string htmlReport(const Trace& trace, const ReportContent& content);

/// A report on several runs.
struct TablePage {
    struct Advice {
        std::string text;
        std::string code; ///< May be empty.
    };

    std::string title;
    std::string source;
    FigureTable table;
    std::string svg;
    std::string verdict;
    std::vector<Advice> advice;
    std::vector<std::string> notes;
    std::vector<FigureTable> details;
};

std::string htmlReport(const TablePage& page);

} // namespace streamscope

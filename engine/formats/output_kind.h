#pragma once

#include <cstdint>
#include <string_view>

namespace streamscope {

/// The files that Streamscope writes.
enum class OutputKind : std::uint8_t {
    Recording,   ///< .sscope
    ChromeTrace, ///< export's JSON
    Table,       ///< export's or sweep's CSV
    Report,      ///< HTML
    Picture,     ///< PNG, SVG, PDF or GIF
    Source,      ///< A workload as a .cu file
    Survey,      ///< what-blocks' Markdown or JSON
    Comparison,  ///< compare's Markdown
    Profile,
    Workload,
    Foreign, ///< Anything else, a file of ours that another program has saved again included.
};

inline constexpr std::string_view markdownSignature = "<!-- Compared by Streamscope -->\n";

/// Judges by a file's beginning, whichever release wrote it.
OutputKind outputKindOf(std::string_view head);

} // namespace streamscope

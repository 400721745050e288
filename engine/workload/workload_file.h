#pragma once

#include "workload/workload.h"

#include <filesystem>

namespace streamscope {

inline constexpr int workloadFormatVersion = 1;

struct Variant {
    std::string name;
    std::string summary; ///< One line on what sets it apart.
    Workload workload;
};

/// A workload file. A lesson is one with a text and variants.
struct WorkloadFile {
    std::string id; ///< The file's name without its extension.
    std::string title;
    std::string text;              ///< Markdown.
    int order = 0;                 ///< Its place among the lessons.
    std::string cause;             ///< What the slow variant shows, as `explain` names it. May be empty.
    std::string slow;              ///< That variant. Empty for the first.
    std::string cure;              ///< The variant that cures it. May be empty.
    std::vector<Variant> variants; ///< Never empty: a file without variants has one, named "".

    /// The first variant for an empty name. Throws InputError, with the nearest name.
    const Variant& variant(std::string_view name) const;
};

/// Throws InputError as "FILE:LINE: KEY: what is wrong". Every variant is validated.
WorkloadFile parseWorkloadFile(std::string_view text, const std::filesystem::path& name);
WorkloadFile loadWorkloadFile(const std::filesystem::path& path);

/// A workload file that reads back as this workload, with every knob written out.
std::string toToml(const Workload& workload);

/// What a trace of this workload says of its origin, settings and environment.
TraceInfo describeRun(const Workload& workload);

} // namespace streamscope

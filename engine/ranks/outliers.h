#pragma once

#include "trace/records.h"

#include <span>
#include <vector>

// The ranks that the others wait for find them ready, and so spend the least time in communication.
namespace streamscope {

struct Outliers {
    /// Those that stand clear of the rest and are about as late as the latest, which comes first.
    std::vector<std::uint32_t> members;
    Duration lead{}; ///< How much less the latest communicates than most that are on time, even if unclearly.
};

/// Of a `circle` of two members or more, by each member's `exposed` communication in the time `whole`. It is
/// enough that the latest stands clear of four fifths of the others.
Outliers fewOutliersOf(std::span<const std::uint32_t> circle, std::span<const Duration> exposed,
                       Duration whole);
/// The same, where all but one may be late.
Outliers outliersOf(std::span<const std::uint32_t> circle, std::span<const Duration> exposed, Duration whole);

} // namespace streamscope

#pragma once

#include "trace/trace.h"

#include <optional>
#include <stop_token>

namespace streamscope {

enum class BudgetPart : std::uint8_t {
    Compute,
    Communication, ///< While no compute ran.
    Copy,          ///< Copies and memsets, while no kernel ran.
    Idle,
};
constexpr auto namesOf(BudgetPart)
{
    return nameList("compute", "communication", "copy", "idle");
}

/// Where one GPU's time went. Each moment counts once, so the parts add up to the time that was asked about.
struct GpuBudget {
    DeviceId device = DeviceId::First;
    std::optional<std::int64_t> rank; ///< Whose use of it this is, where the trace says.
    std::array<Duration, enumNames<BudgetPart>.size()> parts{};
    bool isRanksOnlyGpu = false;

    Duration operator[](BudgetPart part) const { return parts[indexOf(part)]; }
    Duration total() const { return parts[0] + parts[1] + parts[2] + parts[3]; }
    double shareOf(BudgetPart part) const { return ratio((*this)[part], total()); }
};

/// One for each GPU that has work anywhere in the trace, by rank and number. Ranks that share a GPU have one
/// each. Throws Cancelled.
std::vector<GpuBudget> budgetOf(const Trace& trace, Interval time, const std::stop_token& stop = {});

/// For each of a catalog's details, the part that such spans count towards. Idle for all but GPU work.
std::vector<BudgetPart> budgetPartsOf(const Catalog& catalog);

} // namespace streamscope

#pragma once

#include "formats/json_writer.h"
#include "steps/overview.h"

// An overview in words and as JSON, the same in `stats`, `explain`, a report and the window. All text is
// plain, and may hold names from the trace.
namespace streamscope {

/// "A step takes 51.6 ms (62 steady steps, 50.9 ms to 53 ms). Start-up, 900 ms, is left out.", or the wall
/// time.
std::string stepSentence(const Trace& trace, const Overview& overview);
/// " as written" or " under cache". Empty unless the trace has several settings.
std::string settingPhrase(const Trace& trace, const Steps& steps);
/// "GPU 0" or "Rank 3", or "GPU 0, rank 3" for a rank with several.
std::string gpuLabel(const GpuBudget& gpu);
/// All, or past `most` the busiest and the idlest.
std::vector<GpuBudget> listedBudgets(const Overview& overview, std::size_t most);
/// "GPU 0   compute 78%   communication 0%   copies 1%   idle 21%". Past eight GPUs, the busiest, the idlest
/// and the mean.
std::vector<std::string> budgetLines(const Overview& overview);
/// Which steps are slow and what they have, and the loops beside the steps. Often none.
std::vector<std::string> stepRemarks(const Overview& overview);
/// What has the largest share of the time, with its top kernels. Empty without GPU work.
std::string boundSentence(const Overview& overview);
/// The step, the budget and the remarks on steps and ranks, for a terminal.
std::string overviewText(const Trace& trace, const Overview& overview);

/// The trace's, and the collectives that do not match.
std::vector<std::string> caveatsOf(const Trace& trace, const Overview& overview);

/// Breaks at spaces, for a terminal. The first line begins with `lead`, and the others are indented as far.
std::string paragraph(std::string_view lead, std::string_view text);

/// The key `steps`.
void writeSteps(JsonWriter& json, const Overview& overview);
/// The key `budget`.
void writeBudget(JsonWriter& json, std::span<const GpuBudget> budget);

} // namespace streamscope

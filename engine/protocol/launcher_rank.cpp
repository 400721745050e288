#include "protocol/launcher_rank.h"

#include "base/installation.h"
#include "base/text.h"

#include <fmt/format.h>

#include <charconv>

namespace streamscope {
namespace {

std::optional<std::uint32_t> numberIn(const char* variable)
{
    const std::string text = environmentVariable(variable).value_or("");
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

std::string jobNamed(std::string_view launcher, const char* variable)
{
    const std::string name = environmentVariable(variable).value_or("none"); // As torchrun has it by default.
    return name == "none" ? "" : fmt::format("{} {:.80}", launcher, terminalSafe(name));
}

std::string slurmStep()
{
    const auto job = numberIn("SLURM_JOB_ID");
    const auto step = numberIn("SLURM_STEP_ID");
    return job && step ? fmt::format("Slurm {}.{}", *job, *step) : "";
}

} // namespace

JobPlace placeFromLauncher()
{
    const auto placeBy = [](const char* rank, const char* count, std::string job) {
        return JobPlace{Rank{numberIn(rank).value_or(noIndex)}, numberIn(count).value_or(0), std::move(job)};
    };
    std::array places{
        placeBy("RANK", "WORLD_SIZE", jobNamed("torchrun", "TORCHELASTIC_RUN_ID")),
        placeBy("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", jobNamed("MPI", "PMIX_NAMESPACE")),
        placeBy("PMIX_RANK", "SLURM_STEP_NUM_TASKS", jobNamed("MPI", "PMIX_NAMESPACE")),
        placeBy("PMI_RANK", "PMI_SIZE", slurmStep()),
        placeBy("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurmStep())};
    // A batch script is task 0 of no step, and so is everything that it starts without srun.
    if (places.back().rank == Rank{0} && places.back().job.empty() && numberIn("SLURM_JOB_ID"))
        places.back() = {};
    const auto* const found =
        std::ranges::find_if(places, [](const JobPlace& place) { return place.rank != Rank::None; });
    return found == places.end() ? JobPlace{} : *found;
}

} // namespace streamscope

#include "steps/budget.h"

#include "base/sorting.h"
#include "ranks/process_ranks.h"
#include "trace/communication.h"

#include <map>
#include <set>
#include <utility>

namespace streamscope {
namespace {

struct GpuWork {
    std::array<std::vector<Interval>, indexOf(BudgetPart::Idle)> parts;
};

/// `times` is in order of start.
Duration coveredBy(std::span<const Interval> times)
{
    Duration covered{};
    Time reached = Time::min();
    for (const Interval time : times) {
        covered += std::max(time.end - std::max(time.start, reached), Duration{});
        reached = std::max(reached, time.end);
    }
    return covered;
}

/// A GPU, or one rank's use of a GPU that only ranks use.
using Account = std::pair<DeviceId, Rank>;

std::vector<Account> accountsOfLanes(const Trace& trace)
{
    std::map<ProcessId, Rank> ranks;
    for (const ProcessInfo& process : trace.info().processes)
        ranks.emplace(process.id, rankOf(process));
    std::vector<Account> accounts;
    std::set<DeviceId> usedByOthers;
    for (std::uint32_t index = 0; const Lane& lane : trace.catalog().lanes()) {
        accounts.emplace_back(lane.device, ranks.try_emplace(lane.process, Rank::None).first->second);
        if (!trace.rows(LaneId{index++}).empty() && lane.isStream() && accounts.back().second == Rank::None)
            usedByOthers.insert(lane.device);
    }
    for (auto& [device, rank] : accounts)
        rank = usedByOthers.contains(device) ? Rank::None : rank;
    return accounts;
}

} // namespace

std::vector<BudgetPart> budgetPartsOf(const Catalog& catalog)
{
    std::vector<std::optional<BudgetPart>> ofKernel(catalog.strings().size());
    std::vector<BudgetPart> parts;
    for (const SpanDetail& detail : catalog.details()) {
        if (detail.kind != SpanKind::Kernel) {
            parts.push_back(isGpuWork(detail.kind) ? BudgetPart::Copy : BudgetPart::Idle);
            continue;
        }
        std::optional<BudgetPart>& part = ofKernel[indexOf(detail.name)];
        if (!part)
            part = communicationKernelNamed(catalog.string(detail.name)) ? BudgetPart::Communication
                                                                         : BudgetPart::Compute;
        parts.push_back(*part);
    }
    return parts;
}

std::vector<GpuBudget> budgetOf(const Trace& trace, Interval time, const std::stop_token& stop)
{
    const std::vector<BudgetPart> parts = budgetPartsOf(trace.catalog());
    const std::vector<Account> accounts = accountsOfLanes(trace);
    std::map<Account, GpuWork> gpus;
    std::vector<GpuWork*> gpuOfLane(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        const BudgetPart part = parts[indexOf(trace.detailId(id))];
        if (part == BudgetPart::Idle)
            continue;
        GpuWork*& gpu = gpuOfLane[indexOf(trace.laneId(id))];
        if (gpu == nullptr)
            gpu = &gpus[accounts[indexOf(trace.laneId(id))]];
        if (trace.time(id).overlaps(time))
            gpu->parts[indexOf(part)].push_back(
                {std::max(trace.start(id), time.start), std::min(trace.end(id), time.end)});
    }
    std::vector<GpuBudget> budgets;
    std::map<Rank, std::size_t> gpusOfRank;
    for (const auto& [device, rank] : gpus | std::views::keys)
        ++gpusOfRank[rank];
    for (auto& [account, work] : gpus) {
        const auto [device, rank] = account;
        GpuBudget& budget = budgets.emplace_back(device);
        if (rank != Rank::None) {
            budget.rank = indexOf(rank);
            budget.isRanksOnlyGpu = gpusOfRank[rank] == 1;
        }
        std::vector<Interval> busy = std::exchange(work.parts.front(), {});
        for (std::size_t part = 0; part < work.parts.size(); ++part) {
            if (part > 0 && work.parts[part].empty())
                continue;
            busy.insert(busy.end(), work.parts[part].begin(), work.parts[part].end());
            sortBy(busy, std::mem_fn(&Interval::start), stop);
            budget.parts[part] = coveredBy(busy) - budget.total();
        }
        budget.parts.back() = time.length() - budget.total();
    }
    std::ranges::stable_sort(budgets, {}, &GpuBudget::rank);
    return budgets;
}

} // namespace streamscope

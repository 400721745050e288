#include "steps/budget.h"

#include "base/sorting.h"
#include "trace/communication.h"

#include <charconv>
#include <map>
#include <set>
#include <utility>

namespace streamscope {
namespace {

struct GpuWork {
    std::array<std::vector<Interval>, indexOf(BudgetPart::Idle)> parts;
    std::set<ProcessId> processes;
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

std::optional<std::int64_t> rankOf(const TraceInfo& info, ProcessId process)
{
    constexpr std::string_view prefix = "rank ";
    const auto known = std::ranges::find(info.processes, process, &ProcessInfo::id);
    if (known == info.processes.end() || !known->name.starts_with(prefix))
        return std::nullopt;
    const std::string& name = known->name;
    std::int64_t rank = 0;
    const bool isNumber =
        std::from_chars(name.data() + prefix.size(), name.data() + name.size(), rank).ec == std::errc{};
    return isNumber ? std::optional{rank} : std::nullopt;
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
            part = isCommunicationKernel(catalog.string(detail.name)) ? BudgetPart::Communication
                                                                      : BudgetPart::Compute;
        parts.push_back(*part);
    }
    return parts;
}

std::vector<GpuBudget> budgetOf(const Trace& trace, Interval time, const std::stop_token& stop)
{
    const std::vector<BudgetPart> parts = budgetPartsOf(trace.catalog());
    std::map<DeviceId, GpuWork> gpus;
    std::vector<GpuWork*> gpuOfLane(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        const BudgetPart part = parts[indexOf(trace.detailId(id))];
        if (part == BudgetPart::Idle)
            continue;
        GpuWork*& gpu = gpuOfLane[indexOf(trace.laneId(id))];
        if (gpu == nullptr) {
            gpu = &gpus[trace.lane(id).device];
            gpu->processes.insert(trace.lane(id).process);
        }
        if (trace.time(id).overlaps(time))
            gpu->parts[indexOf(part)].push_back(
                {std::max(trace.start(id), time.start), std::min(trace.end(id), time.end)});
    }
    std::vector<GpuBudget> budgets;
    for (auto& [device, work] : gpus) {
        GpuBudget& budget = budgets.emplace_back(device);
        if (work.processes.size() == 1)
            budget.rank = rankOf(trace.info(), *work.processes.begin());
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
    return budgets;
}

} // namespace streamscope

#include "steps/overview.h"

#include "base/stopping.h"
#include "trace/labels.h"

namespace streamscope {
namespace {

std::vector<WorkShare> largestIn(const Trace& trace, Interval wall, const std::stop_token& stop)
{
    constexpr std::size_t mostOfEachPart = 3;
    const Catalog& catalog = trace.catalog();
    const std::vector<BudgetPart> parts = budgetPartsOf(catalog);
    std::vector<std::pair<Duration, std::int64_t>> ofDetail(parts.size());
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        if (parts[indexOf(trace.detailId(id))] != BudgetPart::Idle && trace.time(id).overlaps(wall)) {
            auto& [time, count] = ofDetail[indexOf(trace.detailId(id))];
            time += std::min(std::min(trace.end(id), wall.end) - std::max(trace.start(id), wall.start),
                             Duration::max() / 4 - time);
            ++count;
        }
    }
    struct Named {
        DetailId detail = DetailId::None;
        Duration time{};
        double bytes = 0;
    };
    std::map<std::tuple<SpanKind, StringId, CopyDirection>, Named> names;
    for (std::uint32_t index = 0; index < parts.size(); ++index) {
        const auto [time, count] = ofDetail[index];
        const SpanDetail& detail = catalog.detail(DetailId{index});
        if (count == 0)
            continue;
        Named& named = names[{detail.kind, detail.kind == SpanKind::Kernel ? detail.name : StringId::Empty,
                              detail.direction}];
        named = {DetailId{index}, std::min(named.time + time, Duration::max() / 4),
                 named.bytes + static_cast<double>(detail.bytes.count()) * static_cast<double>(count)};
    }
    std::array<double, enumNames<BudgetPart>.size()> partTimes{};
    for (const Named& named : names | std::views::values)
        partTimes[indexOf(parts[indexOf(named.detail)])] += static_cast<double>(named.time.count());
    std::vector<Named> ranked;
    std::ranges::copy(names | std::views::values, std::back_inserter(ranked));
    std::ranges::stable_sort(ranked, std::greater{}, &Named::time);

    // Templates of one function share a label. Making one is slow, so the smallest kernels get none.
    constexpr std::size_t mostLabelled = 500;
    std::vector<WorkShare> shares;
    for (const Named& named : ranked | std::views::take(mostLabelled)) {
        const SpanDetail& detail = catalog.detail(named.detail);
        const std::string label = detail.kind == SpanKind::Copy ? std::string{copyName(detail.direction)}
                                                                : spanLabel(catalog, named.detail);
        auto share = std::ranges::find(shares, label, &WorkShare::label);
        if (share == shares.end())
            share = shares.insert(share, {label, parts[indexOf(named.detail)]});
        share->time = std::min(share->time + named.time, Duration::max() / 4);
        share->share =
            static_cast<double>(share->time.count()) / std::max(partTimes[indexOf(share->part)], 1.0);
        share->bytes =
            Bytes{std::llround(std::min(static_cast<double>(share->bytes.count()) + named.bytes, 1e18))};
    }
    std::ranges::stable_sort(shares, std::greater{}, &WorkShare::time);
    std::array<std::size_t, enumNames<BudgetPart>.size()> kept{};
    std::erase_if(shares,
                  [&kept](const WorkShare& share) { return ++kept[indexOf(share.part)] > mostOfEachPart; });
    return shares;
}

/// A framework's profiler records a window, in which every kernel is new to the trace and none to the
/// program.
bool isMostlyStartUp(const Trace& trace, const Overview& overview)
{
    const TraceInfo& info = trace.info();
    if (trace.outcome().window || info.profiler == Profiler::PyTorch || info.profiler == Profiler::Xla ||
        overview.bound() != BudgetPart::Idle)
        return false;
    std::vector<Time> firstUses(trace.catalog().strings().size(), Time::max());
    for (const SpanId id : trace.spanIds()) {
        if (Time& first = firstUses[indexOf(trace.detail(id).name)]; trace.kind(id) == SpanKind::Kernel)
            first = std::min(first, trace.start(id));
    }
    std::erase(firstUses, Time::max());
    return !firstUses.empty() &&
           2 * (std::ranges::max(firstUses) - trace.extent().start) > trace.extent().length();
}

} // namespace

double Overview::shareOf(BudgetPart part) const
{
    double sum = 0;
    for (const GpuBudget& gpu : budget)
        sum += gpu.shareOf(part);
    return budget.empty() ? 0 : sum / static_cast<double>(budget.size());
}

BudgetPart Overview::bound() const
{
    using enum BudgetPart;
    return std::ranges::max({Compute, Communication, Copy, Idle}, {},
                            [this](BudgetPart part) { return shareOf(part); });
}

Overview overviewOf(const Trace& trace, StepsPtr steps, const std::stop_token& stop)
{
    RankTimesPtr ranks = rankTimesOf(trace, steps, stop);
    return overviewOf(trace, std::move(steps), std::move(ranks), stop);
}

Overview overviewOf(const Trace& trace, StepsPtr steps, RankTimesPtr ranks, const std::stop_token& stop)
{
    const Interval wall = steps ? steps->wall() : trace.wall();
    Overview overview{std::move(steps), wall, recordedBudgetOf(trace, wall, ranks.get(), stop),
                      largestIn(trace, wall, stop)};
    overview.ranks = std::move(ranks);
    if (overview.steps)
        overview.slow = slowStepsOf(trace, *overview.steps, overview.ranks.get(), stop);
    else
        overview.isMostlyStartUp = isMostlyStartUp(trace, overview);
    return overview;
}

} // namespace streamscope

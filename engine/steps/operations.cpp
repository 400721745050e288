#include "steps/operations.h"

#include "base/large_vector.h"
#include "base/parallel.h"
#include "base/sorting.h"

#include <utility>

namespace streamscope {
namespace {

/// Numbers what a process's operations are, in order of first use.
class Vocabulary {
public:
    explicit Vocabulary(const Trace& trace) : m_trace(trace), m_recent(recentCount) {}

    void describe(HostOperation& operation)
    {
        const bool isWait = operation.work == SpanId::None;
        // Libraries deal their copies and callbacks out to streams of their own.
        const bool isKernel = !isWait && m_trace.kind(operation.work) == SpanKind::Kernel;
        const LaneId stream = isKernel ? m_trace.laneId(operation.work) : LaneId::None;
        const std::uint64_t key =
            indexOf(stream) << 32U | (isWait ? noIndex : indexOf(m_trace.detailId(operation.work)));
        auto& recent = m_recent[(key * 0x9E3779B97F4A7C15U >> 32U) % recentCount];
        if (!recent || recent->first != key)
            recent = {key,
                      wordsFor(isWait ? SpanDetail{.kind = SpanKind::Call} : m_trace.detail(operation.work),
                               stream)};
        std::tie(operation.name, operation.form, operation.kind) = recent->second;
    }

private:
    static constexpr std::size_t recentCount = 1U << 14U;
    using Words = std::tuple<std::uint32_t, std::uint32_t, OperationKind>;

    Words wordsFor(const SpanDetail& detail, LaneId stream)
    {
        const bool crossesBus = detail.direction == CopyDirection::HostToDevice ||
                                detail.direction == CopyDirection::DeviceToHost;
        const OperationKind kind = detail.kind == SpanKind::Call ? OperationKind::Wait
                                   : detail.kind == SpanKind::Kernel || detail.graph != 0
                                       ? OperationKind::Kernel
                                   : crossesBus ? OperationKind::BusCopy
                                                : OperationKind::OtherWork;
        const std::uint32_t name =
            m_names.try_emplace({detail.kind, detail.name, detail.direction}, m_names.size()).first->second;
        const Extent3 grid = detail.shape.grid;
        return {name,
                m_forms.try_emplace({name, stream, grid.x, grid.count(), detail.bytes}, m_forms.size())
                    .first->second,
                kind};
    }

    const Trace& m_trace;
    std::vector<std::optional<std::pair<std::uint64_t, Words>>>
        m_recent; ///< Spares most operations the maps.
    std::map<std::tuple<SpanKind, StringId, CopyDirection>, std::uint32_t> m_names;
    std::map<std::tuple<std::uint32_t, LaneId, std::uint32_t, std::uint64_t, Bytes>, std::uint32_t> m_forms;
};

struct Gathered {
    std::vector<HostOperation> calls;
    std::vector<HostOperation> strays; ///< Work whose call is missing.
    std::size_t launches = 0;
};

/// Waits in a row are one, since a runtime's call may hold the driver's.
void joinWaits(std::vector<HostOperation>& operations)
{
    const auto repeats = std::ranges::unique(operations, [](const HostOperation& a, const HostOperation& b) {
        return a.work == SpanId::None && b.work == SpanId::None;
    });
    operations.erase(repeats.begin(), repeats.end());
}

} // namespace

std::optional<Operations> Operations::ofBusiestThread() const
{
    std::vector<std::size_t> counts(m_trace->catalog().lanes().size());
    for (const HostOperation& operation : m_list)
        ++counts[indexOf(m_trace->laneId(operation.span))];
    const auto most = std::ranges::max_element(counts);
    if (*most == m_list.size())
        return std::nullopt;
    std::vector<HostOperation> own;
    std::ranges::copy_if(m_list, std::back_inserter(own), [&](const HostOperation& operation) {
        return std::cmp_equal(indexOf(m_trace->laneId(operation.span)), most - counts.begin());
    });
    joinWaits(own);
    return Operations{*m_trace, std::move(own)};
}

std::map<ProcessId, Operations> operationsOf(const Trace& trace, const std::stop_token& stop)
{
    std::map<ProcessId, Gathered> processes;
    std::vector<Gathered*> ofLane;
    for (const Lane& lane : trace.catalog().lanes())
        ofLane.push_back(&processes[lane.process]);
    if (processes.size() == 1)
        reserveLarge(processes.begin()->second.calls, trace.spanCount() / 2 + trace.spanCount() / 8);
    for (const SpanId id : trace.spanIds()) {
        throwIfStopped(stop);
        Gathered& process = *ofLane[indexOf(trace.laneId(id))];
        if (isGpuWork(trace.kind(id)) && trace.callOf(id) == SpanId::None) {
            process.strays.push_back({trace.start(id), id, id});
        } else if (const auto work = trace.workOf(id); !work.empty()) {
            process.calls.push_back({trace.start(id), id, work.front()});
            ++process.launches;
        } else if (isSynchronize(trace.role(id))) {
            process.calls.push_back({trace.start(id), id});
        }
    }
    std::vector<std::pair<ProcessId, std::vector<HostOperation>>> lists;
    for (auto& [process, gathered] : processes) {
        // The two cannot be put in one order: a host that is ahead launches while earlier work starts.
        if (gathered.launches + gathered.strays.size() > 0)
            lists.emplace_back(process,
                               std::move(3 * gathered.launches >= gathered.strays.size() ? gathered.calls
                                                                                         : gathered.strays));
    }
    forEachInParallel(lists.size(), [&](std::size_t index) {
        std::vector<HostOperation>& list = lists[index].second;
        sortBy(list, std::mem_fn(&HostOperation::issued), stop);
        joinWaits(list);
        Vocabulary vocabulary{trace};
        for (HostOperation& operation : list)
            vocabulary.describe(operation);
    });
    std::map<ProcessId, Operations> operations;
    for (auto& [process, list] : lists)
        operations.try_emplace(process, trace, std::move(list));
    return operations;
}

} // namespace streamscope

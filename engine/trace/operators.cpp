#include "trace/operators.h"

#include "base/sorting.h"
#include "trace/arguments.h"
#include "trace/range_kinds.h"

#include <deque>

namespace streamscope {
namespace {

/// For NVTX ranges, which no profiler has marked. An autograd node's name is like "MmBackward0".
bool isOfPyTorch(std::string_view name)
{
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    return name.starts_with("autograd::engine::") || name.starts_with("torch::autograd::") ||
           name == "record_param_comms" ||
           (stem != name && stem != "Backward" && stem.ends_with("Backward") && !contains(stem, " "));
}

} // namespace

RangeKind rangeKindOf(const Catalog& catalog, DetailId detail)
{
    const SpanDetail& range = catalog.detail(detail);
    if (range.kind != SpanKind::Range)
        return RangeKind::None;
    const std::string_view name = withoutSizes(catalog.string(range.name));
    if (isOperator(name))
        return RangeKind::LibraryOperator;
    if (isOfPyTorch(name))
        return RangeKind::FrameworkOperator;
    // Early releases of PyTorch mark "ProfilerStep#2" and "Optimizer.step#SGD.step" too.
    if (!range.isMarkedOperator || contains(name, "#"))
        return isFrame(name) ? RangeKind::Frame : RangeKind::Named;
    const bool isInternal = name.starts_with("torch::") || name.starts_with("torch.") || contains(name, " ");
    return contains(name, "::") && !isInternal ? RangeKind::LibraryOperator : RangeKind::FrameworkOperator;
}

std::vector<RangeKind> rangeKindsOf(const Catalog& catalog, const std::stop_token& stop)
{
    std::vector<RangeKind> kinds;
    kinds.reserve(catalog.details().size());
    while (kinds.size() < catalog.details().size()) {
        throwIfStopped(stop);
        kinds.push_back(rangeKindOf(catalog, static_cast<DetailId>(kinds.size())));
    }
    return kinds;
}

SpanId launcherOf(const Trace& trace, SpanId span)
{
    const SpanId call = trace.kind(span) == SpanKind::Call ? span : trace.callOf(span);
    if (call == SpanId::None)
        return SpanId::None;
    const Time time = middleOf(trace, call);
    std::vector<SpanId> library;
    std::vector<SpanId> framework;
    for (const Row& row : trace.rows(trace.laneId(call))) {
        for (const SpanId id : trace.spansIn(row, {time, time})) {
            const RangeKind kind = rangeKindOf(trace.catalog(), trace.detailId(id));
            if (isOperator(kind) && trace.time(id).contains(time))
                (kind == RangeKind::LibraryOperator ? library : framework).push_back(id);
        }
    }
    if (!library.empty())
        return std::ranges::min(library, {}, outerFirst(trace));
    return framework.empty() ? SpanId::None : std::ranges::max(framework, {}, outerFirst(trace));
}

Launchers::Launchers(const Trace& trace, const std::stop_token& stop)
{
    const std::vector<RangeKind> kinds = rangeKindsOf(trace.catalog(), stop);
    if (std::ranges::none_of(kinds, [](RangeKind kind) { return isOperator(kind); }))
        return;
    struct Thread {
        std::vector<SpanId> operators;
        std::vector<SpanId> calls;
    };
    std::vector<Thread> threads(trace.catalog().lanes().size());
    for (const SpanId id : trace.spanIds()) {
        if (isOperator(kinds[indexOf(trace.detailId(id))]))
            threads[indexOf(trace.laneId(id))].operators.push_back(id);
        else if (trace.kind(id) == SpanKind::Call)
            threads[indexOf(trace.laneId(id))].calls.push_back(id);
    }
    m_operators.assign(trace.spanCount(), SpanId::None);
    for (auto& [operators, calls] : threads) {
        sortBy(operators, outerFirst(trace), stop);
        sortBy(calls, [&trace](SpanId call) { return middleOf(trace, call); }, stop);
        std::deque<SpanId> library;
        std::deque<SpanId> framework;
        auto next = operators.begin();
        for (const SpanId call : calls) {
            throwIfStopped(stop);
            const Time time = middleOf(trace, call);
            for (; next != operators.end() && trace.start(*next) <= time; ++next) {
                const RangeKind kind = kinds[indexOf(trace.detailId(*next))];
                (kind == RangeKind::LibraryOperator ? library : framework).push_back(*next);
            }
            while (!library.empty() && trace.end(library.front()) <= time)
                library.pop_front();
            while (!framework.empty() && trace.end(framework.back()) <= time)
                framework.pop_back();
            if (!library.empty() || !framework.empty())
                m_operators[indexOf(call)] = library.empty() ? framework.back() : library.front();
        }
    }
    for (const SpanId id : trace.spanIds()) {
        if (const SpanId call = trace.callOf(id); call != SpanId::None)
            m_operators[indexOf(id)] = m_operators[indexOf(call)];
    }
}

std::string_view operatorInArguments(const Catalog& catalog, const SpanDetail& work)
{
    if (!isGpuWork(work.kind))
        return {};
    for (auto [name, path] : argumentsIn(catalog.string(work.arguments))) {
        if (name != "name" && name != "tf_op" && name != "annotation" && name != "hlo_op")
            continue;
        // "jit(f)/dot_general[precision=None]", "model/conv2d/Conv2D:Conv2D", "copy:_Recv#from=".
        path = path.substr(0, path.find_first_of("#["));
        path = path.substr(0, path.find_last_not_of("/:") + 1);
        if (!path.empty())
            return path.substr(path.find_last_of("/:") + 1);
    }
    return {};
}

std::string_view operatorName(const Trace& trace, SpanId span, SpanId launcher)
{
    return launcher == SpanId::None ? operatorInArguments(trace.catalog(), trace.detail(span))
                                    : trace.name(launcher);
}

} // namespace streamscope

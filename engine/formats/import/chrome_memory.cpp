#include "formats/import/chrome_memory.h"

#include "trace/range_kinds.h"

#include <unordered_map>
#include <utility>

namespace streamscope::chrome {
namespace {

/// Answers for moments in order of time.
class SiteFinder {
public:
    explicit SiteFinder(const TraceDraft& draft) : m_draft(draft)
    {
        for (std::size_t index = 0; index < draft.spanCount(); ++index) {
            const Span span = draft.span(index);
            const SpanDetail& detail = draft.detail(span.detail);
            if (detail.kind != SpanKind::Range)
                continue;
            const std::string_view name = draft.name(detail.name);
            // These stand around every operator of the backward pass.
            if (isUserFrame(name) || (detail.isMarkedOperator && !name.starts_with("autograd::")) ||
                isOperator(name))
                m_later.push_back(span);
        }
        std::ranges::sort(m_later, std::greater{},
                          [](const Span& span) { return std::pair{span.time.start, -span.time.length()}; });
    }

    StringId siteAt(LaneId thread, Time time)
    {
        for (; !m_later.empty() && m_later.back().time.start <= time; m_later.pop_back()) {
            const Span& span = m_later.back();
            openAt(span.lane, span.time.start).push_back(span);
        }
        StringId site = StringId::Empty;
        for (const Span& span : openAt(thread, time)) {
            const StringId name = m_draft.detail(span.detail).name;
            site = site == StringId::Empty || isUserFrame(m_draft.name(name)) ? name : site;
        }
        return site;
    }

private:
    std::vector<Span>& openAt(LaneId thread, Time time)
    {
        std::vector<Span>& open = m_open[thread];
        while (!open.empty() && open.back().time.end < time)
            open.pop_back();
        return open;
    }

    const TraceDraft& m_draft;
    std::vector<Span> m_later; ///< The next is last.
    std::map<LaneId, std::vector<Span>> m_open;
};

struct Allocator {
    Bytes inUse;
    std::optional<Bytes> reserved;
    std::unordered_map<std::int64_t, StringId> sites; ///< Of the blocks in use, by address.
};

} // namespace

void addAllocations(std::vector<MemoryEvent> allocations, TraceDraft& draft)
{
    if (allocations.empty())
        return;
    std::ranges::stable_sort(allocations, {}, &MemoryEvent::time);
    SiteFinder finder{draft};
    std::map<DeviceId, Allocator> allocators;
    for (const MemoryEvent& event : allocations) {
        Allocator& allocator = allocators[event.device];
        StringId site = StringId::Empty;
        if (event.change > Bytes{} && event.address != 0)
            site = allocator.sites[event.address] = finder.siteAt(event.thread, event.time);
        else if (const auto block = allocator.sites.extract(event.address))
            site = block.mapped();
        const Bytes change =
            event.total ? *event.total - std::exchange(allocator.inUse, *event.total) : event.change;
        const Bytes own = site == StringId::Empty ? Bytes{} : event.change;
        if (change != own)
            draft.add(MemoryChange{event.time, event.device, change - own});
        if (own != Bytes{})
            draft.add(MemoryChange{event.time, event.device, own, site});
        if (event.reserved && std::exchange(allocator.reserved, event.reserved) != event.reserved)
            draft.add(PoolState{event.time, event.device, *event.reserved, {}, MemoryHolder::Framework});
    }
}

} // namespace streamscope::chrome

#include "formats/import/stray_times.h"

#include "base/quantities.h"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Far more than a host's and a GPU's clocks differ by, or a launch takes to reach an idle GPU.
constexpr Duration slack = 1s;
/// How far from all else a time must lie to be doubted when no other record contradicts it.
constexpr Duration remote = 1h;

/// Subtracts, because a sum could overflow.
bool isWellBefore(Time a, Time b)
{
    return b - a > slack;
}

bool isCallOrWork(SpanKind kind)
{
    return kind == SpanKind::Call || isGpuWork(kind);
}

/// A quick test that rules out strays in most traces without sorting them: no record is long or at time 0,
/// and one starts in every half second.
bool isDense(const TraceDraft& draft)
{
    constexpr Duration step = slack / 2;
    std::optional<Interval> starts;
    for (std::size_t index = 0; index < draft.spanCount(); ++index) {
        const Span span = draft.span(index);
        const bool matters = isCallOrWork(draft.detail(span.detail).kind);
        if (span.time.start == Time{} || (matters && span.time.length() > slack))
            return false;
        if (const Interval start{span.time.start, span.time.start}; matters)
            starts = starts.value_or(start).hull(start);
    }
    if (!starts || std::cmp_greater(starts->length() / step, draft.spanCount()))
        return !starts;
    std::vector<bool> isFilled(starts->length() / step + 1);
    for (std::size_t index = 0; index < draft.spanCount(); ++index) {
        if (const Span span = draft.span(index); isCallOrWork(draft.detail(span.detail).kind))
            isFilled[(span.time.start - starts->start) / step] = true;
    }
    return std::ranges::find(isFilled, false) == isFilled.end();
}

class Inspection {
public:
    explicit Inspection(TraceDraft& draft)
        : m_draft(draft), m_partners(draft.spanCount(), noIndex), m_isStray(draft.spanCount())
    {
        for (Index index = 0; index < draft.spanCount(); ++index) {
            if (isCallOrWork(detail(index).kind))
                m_records.push_back(index);
        }
        findPartners();
        findLaneEnds();
    }

    /// Profilers write 0 for a time that they did not get, or one that lies before their base time.
    void findZeros(bool hasCalendar)
    {
        constexpr Duration skew = 1ms;
        Time next = Time::max();
        for (Index index = 0; index < m_draft.spanCount(); ++index) {
            if (time(index).start > Time{})
                next = std::min(next, time(index).start);
        }
        if (next == Time::max())
            return;
        for (Index index = 0; index < m_draft.spanCount(); ++index) {
            if (time(index).start != Time{})
                continue;
            const Index before = forerunnerOf(index);
            const bool isUnvouched = isGpuWork(detail(index).kind) && m_partners[index] == noIndex;
            m_isStray[index] = (before != noIndex && time(before).start > Time{skew}) ||
                               next > Time{isUnvouched && hasCalendar ? slack : remote};
        }
        forgetStrays();
    }

    /// Marks the records that have one end within the trace and the other far beyond the rest of it.
    void findStretched()
    {
        constexpr Duration margin = 10 * slack;
        std::optional<Interval> brief;
        Time lastReturn = MagnitudeGuard::earliest;
        std::map<ProcessId, Correlation> lastWait;
        for (const Index index : m_records) {
            if (time(index).length() <= slack)
                brief = brief.value_or(time(index)).hull(time(index));
            if (!isCall(index))
                continue;
            lastReturn = std::max(lastReturn, time(index).end);
            if (role(index) == CallRole::DeviceSync)
                lastWait[lane(index).process] = std::max(lastWait[lane(index).process], correlation(index));
        }
        if (!brief)
            return;
        for (const Index index : m_records) {
            const Interval own = time(index);
            const Index partner = m_partners[index];
            if (own.length() <= margin || isWellBefore(own.end, brief->start) ||
                isWellBefore(brief->end, own.start))
                continue;
            const Index last = m_lastInLane[indexOf(span(index).lane)];
            const Index forerunner = forerunnerOf(index);
            const bool startsEarly = brief->start - own.start > margin && forerunner != noIndex &&
                                     time(forerunner).start - own.start > margin;
            const bool isOvertaken = last != noIndex && !m_isStray[last] &&
                                     correlation(last) > correlation(index) &&
                                     isWellBefore(time(last).end, own.end);
            const bool wasWaitedFor = partner != noIndex &&
                                      lastWait[lane(index).process] > correlation(index) &&
                                      isWellBefore(lastReturn, own.end);
            const bool endsLate =
                own.end - brief->end > margin &&
                (isCall(index) ? isOvertaken && partner != noIndex : isOvertaken || wasWaitedFor);
            m_isStray[index] = startsEarly || endsLate;
        }
        forgetStrays();
    }

    /// Moves each GPU none of whose work is near any call, so that its promptest work starts with its call.
    /// Returns whether there was one.
    bool alignGpus()
    {
        findIslands();
        std::set<DeviceId> aligned;
        std::map<DeviceId, Duration> leads;
        for (const Index index : m_records) {
            if (isCall(index))
                continue;
            if (islandOf(index).hasCalls) {
                aligned.insert(lane(index).device);
            } else if (const Index call = m_partners[index]; call != noIndex) {
                const Duration delay = time(index).start - time(call).start;
                Duration& lead = leads.try_emplace(lane(index).device, delay).first->second;
                lead = std::min(lead, delay);
            }
        }
        std::erase_if(leads, [&aligned](const auto& lead) { return aligned.contains(lead.first); });
        if (leads.empty())
            return false;
        for (const auto& [gpu, lead] : leads)
            m_draft.warn(fmt::format(
                "The clock of GPU {} is {} {} the host's. Its work was moved to its calls.", indexOf(gpu),
                formatDuration(std::chrono::abs(lead)), lead < Duration{} ? "behind" : "ahead of"));
        m_draft.revise([&](Span& work) {
            const Lane& stream = m_draft.lane(work.lane);
            if (const auto lead = leads.find(stream.device); stream.isStream() && lead != leads.end())
                work.time = {movedBack(work.time.start, lead->second),
                             movedBack(work.time.end, lead->second)};
            return true;
        });
        findIslands();
        return true;
    }

    /// Marks the records that are out of order or far from their call or work, unless a call on their
    /// island is neither.
    void findStranded()
    {
        if (m_islands.size() < 2)
            return;
        m_largest = &*std::ranges::max_element(m_islands, {}, &Island::size);
        markOutOfOrder(m_records, std::less{});
        markOutOfOrder(m_records | std::views::reverse, std::greater{});
        std::vector<bool> isVouchedFor(m_islands.size());
        for (const Index index : m_records) {
            if (isCutOff(index))
                m_isStray[index] = true;
            if (isCall(index) && !m_isStray[index])
                isVouchedFor[m_islandOf[index]] = true;
        }
        for (const Index index : m_records) {
            if (isVouchedFor[m_islandOf[index]])
                m_isStray[index] = false;
        }
    }

    std::size_t dropStrays()
    {
        const std::size_t count = std::ranges::count(m_isStray, true);
        m_draft.lose("their times are on another clock than the rest", count);
        m_draft.revise([this, index = Index{}](const Span&) mutable { return !m_isStray[index++]; });
        return count;
    }

private:
    using Index = std::uint32_t;

    /// Calls and work that follow each other without a pause.
    struct Island {
        Interval time;
        std::size_t size = 0;
        bool hasCalls = false;
    };

    Span span(Index index) const { return m_draft.span(index); }
    Interval time(Index index) const { return span(index).time; }
    Correlation correlation(Index index) const { return span(index).correlation; }
    const Lane& lane(Index index) const { return m_draft.lane(span(index).lane); }
    const SpanDetail& detail(Index index) const { return m_draft.detail(span(index).detail); }
    bool isCall(Index index) const { return detail(index).kind == SpanKind::Call; }
    const Island& islandOf(Index index) const { return m_islands[m_islandOf[index]]; }

    CallRole role(Index call) const { return m_draft.role(span(call).detail); }

    static Time movedBack(Time time, Duration lead)
    {
        return lead < Duration{} ? std::min(time, MagnitudeGuard::latest + lead) - lead
                                 : std::max(time, MagnitudeGuard::earliest + lead) - lead;
    }

    void forgetStrays()
    {
        std::erase_if(m_records, [this](Index index) { return m_isStray[index]; });
        for (Index& partner : m_partners) {
            if (partner != noIndex && m_isStray[partner])
                partner = noIndex;
        }
    }

    void findLaneEnds()
    {
        m_firstInLane.assign(m_draft.laneCount(), noIndex);
        m_lastInLane = m_firstInLane;
        for (const Index index : m_records) {
            if (correlation(index) == Correlation::None)
                continue;
            Index& first = m_firstInLane[indexOf(span(index).lane)];
            Index& last = m_lastInLane[indexOf(span(index).lane)];
            if (first == noIndex || correlation(index) < correlation(first))
                first = index;
            if (last == noIndex || correlation(index) > correlation(last))
                last = index;
        }
    }

    /// A record that must have begun before this one: its call, or else the first of its thread or stream.
    Index forerunnerOf(Index index) const
    {
        if (!isCall(index) && m_partners[index] != noIndex)
            return m_partners[index];
        const Index first = m_firstInLane[indexOf(span(index).lane)];
        return first != noIndex && correlation(first) < correlation(index) ? first : noIndex;
    }

    /// Gives work its call and a call its work: the nearest, where a correlation has several.
    void findPartners()
    {
        constexpr std::size_t mostCalls = 8;
        std::vector<std::tuple<ProcessId, Correlation, bool, Index>> keyed;
        for (const Index index : m_records) {
            if (correlation(index) != Correlation::None)
                keyed.emplace_back(lane(index).process, correlation(index), !isCall(index), index);
        }
        std::ranges::sort(keyed);
        const auto offer = [this](Index to, Index other) {
            const auto distance = [&](Index from) {
                return std::chrono::abs(time(from).start - time(to).start);
            };
            if (m_partners[to] == noIndex || distance(other) < distance(m_partners[to]))
                m_partners[to] = other;
        };
        std::vector<Index> calls;
        std::pair<ProcessId, Correlation> key;
        for (const auto& [process, number, isWork, index] : keyed) {
            if (std::exchange(key, {process, number}) != std::pair{process, number})
                calls.clear();
            if (!isWork && calls.size() < mostCalls)
                calls.push_back(index);
            for (const Index call : isWork ? std::span{calls} : std::span<Index>{}) {
                offer(index, call);
                offer(call, index);
            }
        }
    }

    void findIslands()
    {
        std::ranges::sort(m_records, {}, [this](Index index) { return time(index).start; });
        m_islands.clear();
        m_islandOf.resize(m_draft.spanCount());
        for (const Index index : m_records) {
            if (m_islands.empty() || isWellBefore(m_islands.back().time.end, time(index).start))
                m_islands.push_back({time(index)});
            Island& island = m_islands.back();
            island = {island.time.hull(time(index)), island.size + 1, island.hasCalls || isCall(index)};
            m_islandOf[index] = static_cast<Index>(m_islands.size() - 1);
        }
    }

    /// A larger island that is out of order is another run, or a counter that has wrapped.
    bool isSmall(const Island& island) const
    {
        return &island != m_largest && island.size <= std::max<std::size_t>(2, m_records.size() / 10);
    }

    /// In a thread or a stream, correlations rise with time.
    void markOutOfOrder(auto&& records, auto isBefore)
    {
        std::vector<std::optional<Correlation>> reached(m_draft.laneCount());
        for (const Index index : records) {
            std::optional<Correlation>& mark = reached[indexOf(span(index).lane)];
            if (correlation(index) == Correlation::None)
                continue;
            const bool isBehind = mark && isBefore(correlation(index), *mark);
            if (isBehind && isSmall(islandOf(index)))
                m_isStray[index] = true;
            else if (!isBehind && !isSmall(islandOf(index)))
                mark = correlation(index);
        }
    }

    /// Whether its call or its work lies on a larger island, or it is work that lies alone and far from all.
    bool isCutOff(Index index) const
    {
        const Island& own = islandOf(index);
        if (const Index partner = m_partners[index]; partner != noIndex)
            return std::pair{own.size, isCall(index)} < std::pair{islandOf(partner).size, isCall(partner)} &&
                   &own != &islandOf(partner);
        const Index place = m_islandOf[index];
        return !isCall(index) && own.size < m_largest->size &&
               own.size <= std::max<std::size_t>(1, m_records.size() / 100) &&
               (place == 0 || own.time.start - m_islands[place - 1].time.end > remote) &&
               (place + 1 == m_islands.size() || m_islands[place + 1].time.start - own.time.end > remote);
    }

    TraceDraft& m_draft;
    std::vector<Index> m_records; ///< The calls and work not yet found stray.
    std::vector<Index> m_partners;
    std::vector<Index> m_firstInLane; ///< By correlation, like the next.
    std::vector<Index> m_lastInLane;
    std::vector<bool> m_isStray;
    std::vector<Island> m_islands;
    std::vector<Index> m_islandOf;
    const Island* m_largest = nullptr;
};

} // namespace

bool mendStrayTimes(TraceDraft& draft, bool hasCalendar)
{
    if (isDense(draft))
        return false;
    Inspection inspection{draft};
    inspection.findZeros(hasCalendar);
    inspection.findStretched();
    const bool hasMoved = inspection.alignGpus();
    inspection.findStranded();
    return inspection.dropStrays() > 0 || hasMoved;
}

} // namespace streamscope

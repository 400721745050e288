#include "document/span_totals.h"

#include "base/stopping.h"

namespace streamscope {
namespace {

double logOf(Duration length)
{
    return std::log(static_cast<double>(std::max<std::int64_t>(length.count(), 1)));
}

/// Wide enough to draw even where every span takes the same time.
double logWidth(const SpanTotal& total)
{
    constexpr double narrowest = 0.02;
    return std::max(logOf(total.longest) - logOf(total.shortest), narrowest);
}

} // namespace

double SpanTotal::binEdge(std::size_t index) const
{
    return std::exp(logOf(shortest) + logWidth(*this) * static_cast<double>(index) / binCount);
}

std::vector<SpanTotal> totalsOf(const Run& run, std::optional<std::span<const SpanId>> spans,
                                const std::stop_token& stop)
{
    const Trace& trace = run.trace();
    constexpr std::size_t kinds = enumNames<SpanKind>.size();
    std::vector<SpanTotal> totals;
    std::vector<std::uint32_t> places(run.labels().size() * kinds, noIndex);
    const auto forEachSpan = [&](auto action) {
        const auto visit = [&](SpanId id) {
            throwIfStopped(stop);
            std::uint32_t& place =
                places[indexOf(run.labelId(trace.detailId(id))) * kinds + indexOf(trace.kind(id))];
            if (place == noIndex) {
                place = static_cast<std::uint32_t>(totals.size());
                totals.push_back({.name = run.label(id), .kind = trace.kind(id)});
            }
            action(id, trace.time(id).length(), place);
        };
        if (spans)
            std::ranges::for_each(*spans, visit);
        else
            std::ranges::for_each(trace.spanIds(), visit);
    };

    forEachSpan([&](SpanId id, Duration length, std::uint32_t place) {
        SpanTotal& total = totals[place];
        ++total.count;
        total.total += length;
        total.blocked += trace.isBlocked(id) ? length : Duration{};
        total.shortest = std::min(total.shortest, length);
        if (length > total.longest || total.longestSpan == SpanId::None) {
            total.longest = length;
            total.longestSpan = id;
        }
    });
    std::vector<std::pair<double, double>> scales;
    scales.reserve(totals.size());
    for (const SpanTotal& total : totals)
        scales.emplace_back(logOf(total.shortest), SpanTotal::binCount / logWidth(total));
    forEachSpan([&](SpanId id, Duration length, std::uint32_t place) {
        const auto index =
            static_cast<std::size_t>((logOf(length) - scales[place].first) * scales[place].second);
        SpanTotal::Bin& bin = totals[place].bins.at(std::min(index, SpanTotal::binCount - 1));
        if (bin.count++ == 0)
            bin.example = id;
    });
    std::ranges::stable_sort(totals, std::greater{}, &SpanTotal::total);
    return totals;
}

Match nextMatch(const Trace& trace, const std::vector<bool>& details, Time time, SpanId from, bool backwards)
{
    using Key = std::pair<Time, SpanId>;
    const Key here{time, from};
    std::optional<Key> first;
    std::optional<Key> last;
    std::optional<Key> previous;
    std::optional<Key> next;
    std::size_t before = 0;
    std::size_t after = 0;
    Match match;
    for (const SpanId id : trace.spanIds()) {
        if (!details[indexOf(trace.detailId(id))])
            continue;
        const Key key{trace.start(id), id};
        ++match.count;
        first = std::min(first.value_or(key), key);
        last = std::max(last.value_or(key), key);
        // With nothing selected, a span that starts at `time` itself lies ahead.
        if (from == SpanId::None ? key.first >= time : key > here) {
            ++after;
            next = std::min(next.value_or(key), key);
        } else if (key != here) {
            ++before;
            previous = std::max(previous.value_or(key), key);
        }
    }
    if (match.count == 0)
        return match;
    match.span = (backwards ? previous.value_or(*last) : next.value_or(*first)).second;
    if (backwards)
        match.rank = previous ? before : match.count;
    else
        match.rank = next ? match.count - after + 1 : 1;
    return match;
}

} // namespace streamscope

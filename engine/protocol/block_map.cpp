#include "protocol/block_map.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

/// Lanes of SMs are numbered from here, clear of the streams'.
constexpr std::int64_t firstSmLane = std::int64_t{1} << 40;
constexpr std::string_view noRoom = "the pass had more blocks than the SM view keeps";

} // namespace

void writeBlockMap(const BlockMap& map, TraceSink& sink)
{
    CatalogBuilder& catalog = sink.catalog();
    for (const BlockMap::Entry& block : map.blocks) {
        const BlockMap::Kernel& kernel = map.kernels.at(block.kernel);
        const LaneId sm = catalog.describe({.kind = LaneKind::Stream,
                                            .number = firstSmLane + block.sm,
                                            .name = fmt::format("SM {}", block.sm)});
        const SpanDetail detail{.name = catalog.intern(kernel.name),
                                .stream = catalog.stream(ProcessId::Unknown, DeviceId::First, block.stream),
                                .shape = kernel.shape};
        sink.add(Span{block.time, sm, catalog.intern(detail)});
    }
    sink.lose(noRoom, map.leftOut);
}

BlockMap blockMapOf(const Trace& trace)
{
    BlockMap map;
    std::map<DetailId, std::uint32_t> places;
    for (const SpanId id : trace.spanIds()) {
        const SpanDetail& detail = trace.detail(id);
        if (trace.lane(id).number < firstSmLane || detail.stream == LaneId::None)
            continue;
        const auto [place, added] = places.try_emplace(trace.detailId(id));
        if (added) {
            const BlockMap::Kernel kernel{std::string{trace.name(id)}, detail.shape};
            place->second =
                static_cast<std::uint32_t>(std::ranges::find(map.kernels, kernel) - map.kernels.begin());
            if (place->second == map.kernels.size())
                map.kernels.push_back(kernel);
        }
        map.blocks.push_back({trace.time(id), static_cast<std::uint32_t>(trace.lane(id).number - firstSmLane),
                              static_cast<std::uint32_t>(trace.catalog().lane(detail.stream).number),
                              place->second});
    }
    if (const auto loss = std::ranges::find(trace.losses(), noRoom, &Loss::reason);
        loss != trace.losses().end())
        map.leftOut = loss->count;
    return map;
}

} // namespace streamscope

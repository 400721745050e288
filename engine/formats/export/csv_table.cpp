#include "formats/export/csv_table.h"

#include "formats/export/spreadsheet_text.h"
#include "formats/export/text_output.h"
#include "trace/arguments.h"
#include "trace/labels.h"
#include "trace/operators.h"

namespace streamscope {
namespace {

template <typename Value>
std::string ifKnown(bool known, const Value& value)
{
    return known ? fmt::to_string(value) : std::string{};
}

/// The columns that all spans of one detail share: those before the times, and those after.
struct DetailColumns {
    std::string first;
    std::string last;
};

std::string argumentText(std::string_view arguments)
{
    std::string text;
    for (const auto& [name, value] : argumentsIn(arguments))
        text += fmt::format("{}{}={}", text.empty() ? "" : "; ", name, value);
    return text;
}

DetailColumns columnsOf(const Catalog& catalog, DetailId id)
{
    const SpanDetail& detail = catalog.detail(id);
    const LaunchShape& shape = detail.shape;
    const bool hasShape = shape != LaunchShape{};
    const bool isCopy = detail.kind == SpanKind::Copy;
    const auto extent = [](Extent3 size) {
        return ifKnown(size != Extent3{}, fmt::format("{}x{}x{}", size.x, size.y, size.z));
    };
    return {fmt::format("{},{}", nameOf(detail.kind), csvText(spanLabel(catalog, id))),
            fmt::format(
                "{},{},{},{},{},{},{},{},{},{},{}", ifKnown(detail.bytes != Bytes{}, detail.bytes.count()),
                ifKnown(isCopy, nameOf(detail.direction)), ifKnown(isCopy, nameOf(detail.source)),
                ifKnown(isCopy, nameOf(detail.destination)), extent(shape.grid), extent(shape.block),
                ifKnown(hasShape, shape.registersPerThread), ifKnown(hasShape, shape.sharedMemory.count()),
                csvText(catalog.string(detail.site)), csvText(catalog.string(detail.name)),
                csvText(argumentText(catalog.string(detail.arguments))))};
}

bool isAscii(std::string_view text)
{
    return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

} // namespace

std::string csvText(std::string_view text)
{
    if (text.empty())
        return {};
    std::string field = "\"";
    for (const char c : spreadsheetText(text))
        field.append(c == '"' ? 2 : 1, c == '\0' ? ' ' : c);
    return field + '"';
}

void saveCsv(const Trace& trace, const std::filesystem::path& path, const LoadControl& control)
{
    const Catalog& catalog = trace.catalog();
    std::vector<DetailColumns> details;
    details.reserve(catalog.details().size());
    for (std::uint32_t index = 0; index < catalog.details().size(); ++index)
        details.push_back(columnsOf(catalog, DetailId{index}));
    std::vector<std::string> lanes;
    for (const Lane& lane : catalog.lanes())
        lanes.push_back(fmt::format("{},{},{}", csvText(laneLabel(lane)), indexOf(lane.process),
                                    ifKnown(!lane.isStream(), lane.number)));
    std::vector<SpanId> order(trace.spanCount());
    std::ranges::copy(trace.spanIds(), order.begin());
    std::ranges::stable_sort(order, {}, [&trace](SpanId id) { return trace.start(id); });

    const Launchers launchers{trace};

    TextOutput out{path, control, order.size()};
    // Excel needs this mark to read UTF-8, and many scripts trip over it, so ASCII goes without.
    if (!std::ranges::all_of(catalog.strings(), isAscii) || !std::ranges::all_of(lanes, isAscii))
        out.write("\xEF\xBB\xBF");
    out.write("kind,name,start_ns,end_ns,duration_ns,lane,process,thread,device,stream,correlation,"
              "blocked,id,source,certainty,bytes,direction,from_memory,to_memory,grid,block,registers,"
              "shared_memory,call_site,full_name,arguments,operator,operator_id\r\n");
    for (const SpanId id : order) {
        const Span span = trace.span(id);
        const DetailColumns& detail = details[indexOf(span.detail)];
        out.print("{},{},{},{},{},", detail.first, nanosecondsOf(span.time.start),
                  nanosecondsOf(span.time.end), span.time.length().count(), lanes[indexOf(span.lane)]);
        if (const LaneId stream = trace.streamOf(id); stream != LaneId::None)
            out.print("{},{}", indexOf(catalog.lane(stream).device), catalog.lane(stream).number);
        else
            out.write(",");
        out.print(",{},{},{},{},{},{}",
                  ifKnown(span.correlation != Correlation::None, indexOf(span.correlation)),
                  ifKnown(trace.kind(id) == SpanKind::Call, trace.isBlocked(id) ? "yes" : "no"), indexOf(id),
                  nameOf(trace.info().source), nameOf(span.certainty), detail.last);
        const SpanId launcher = launchers.of(id);
        out.print(",{},{}\r\n", csvText(operatorName(trace, id, launcher)),
                  ifKnown(launcher != SpanId::None, indexOf(launcher)));
        out.step();
    }
    out.commit();
}

} // namespace streamscope

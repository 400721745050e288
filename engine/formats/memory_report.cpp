#include "formats/memory_report.h"

#include "base/quantities.h"
#include "formats/json_writer.h"
#include "formats/shown_paths.h"

namespace streamscope {

std::string memoryText(Bytes inUse, Bytes held, Bytes capacity)
{
    return formatBytes(inUse) + " in use" + (held > inUse ? ", " + formatBytes(held) + " held" : "") +
           (capacity > Bytes{} ? ", of " + formatBytes(capacity) : "");
}

std::vector<std::vector<std::string>> ownerRows(const MemoryPeak& peak)
{
    constexpr std::size_t mostNamed = 5;
    std::vector<std::vector<std::string>> rows;
    Bytes rest;
    for (const MemoryOwner& owner : peak.owners) {
        if (owner.site.empty() || rows.size() == mostNamed)
            rest += owner.size;
        else
            rows.push_back({shortSite(owner.site), formatBytes(owner.size)});
    }
    if (rest > Bytes{})
        rows.push_back({"elsewhere, or before the trace", formatBytes(rest)});
    return rows;
}

void writeMemory(JsonWriter& json, const std::optional<MemoryPeak>& peak)
{
    const auto ifKnown = [&peak](Bytes MemoryPeak::* figure) {
        return peak ? std::optional{(*peak).*figure} : std::nullopt;
    };
    json.key("peak_memory_bytes").value(ifKnown(&MemoryPeak::inUse));
    json.key("peak_held_bytes").value(ifKnown(&MemoryPeak::held));
    json.key("memory_capacity_bytes")
        .value(peak && peak->capacity > Bytes{} ? std::optional{peak->capacity} : std::nullopt);
    json.key("peak_memory_sites")
        .objects(peak.value_or(MemoryPeak{}).owners, [&json](const MemoryOwner& owner) {
            json.key("site").value(owner.site.empty() ? std::nullopt : std::optional{owner.site});
            json.key("bytes").value(owner.size);
        });
}

} // namespace streamscope

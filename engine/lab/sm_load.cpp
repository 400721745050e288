#include "lab/sm_load.h"

#include "formats/trace_file.h"
#include "schedule/occupancy.h"
#include "trace/coverage.h"
#include "workload/lessons.h"

#include <fmt/format.h>

#include <set>

namespace streamscope {

SmLoad::SmLoad(const Trace& trace) : m_map(blockMapOf(trace)), m_info(trace.info())
{
    if (m_map.blocks.empty())
        return;
    const DeviceInfo device =
        m_info.devices.empty() ? DeviceInfo{} : withArchitectureLimits(m_info.devices.front());
    for (const BlockMap::Kernel& kernel : m_map.kernels) {
        const std::int64_t thatFit = footprintOf(kernel.shape, device).value_or(Footprint{}).blocksThatFit;
        m_shareOfKernel.push_back(
            thatFit > 0 ? static_cast<float>(device.smCount) / static_cast<float>(thatFit) : 1);
    }

    std::set<std::uint32_t> used;
    std::vector<Interval> times;
    double taken = 0;
    m_extent = m_map.blocks.front().time;
    for (const BlockMap::Entry& block : m_map.blocks) {
        used.insert(block.sm);
        times.push_back(block.time);
        taken += m_shareOfKernel[block.kernel] * static_cast<double>(block.time.length().count());
        m_streamCount = std::max<std::size_t>(m_streamCount, block.stream + 1);
        m_extent = m_extent.hull(block.time);
    }
    m_smsUsed = used.size();
    m_smCount = std::max(device.smCount, *used.rbegin() + 1);
    m_meanShare = taken / static_cast<double>(m_smCount) /
                  std::max(static_cast<double>(Coverage{times}.total().count()), 1.0);
}

std::vector<SmLoad::Shares> SmLoad::sample(const Columns& columns) const
{
    // Each block adds a step up and a step down, so that a long one costs no more than a short one.
    const auto width = static_cast<std::size_t>(columns.count);
    std::vector<Shares> cells(m_smCount * width);
    const auto step = [&](const BlockMap::Entry& block, Time time, float height) {
        const double position = std::max(columns.position(time), 0.0);
        if (position >= columns.count)
            return;
        const auto column = static_cast<std::size_t>(position);
        const auto late = static_cast<float>(position - std::floor(position));
        cells[block.sm * width + column][block.stream % mostColours] += height * (1 - late);
        if (column + 1 < width)
            cells[block.sm * width + column + 1][block.stream % mostColours] += height * late;
    };
    const Interval range = columns.range();
    for (const BlockMap::Entry& block : m_map.blocks) {
        if (block.time.overlaps(range)) {
            step(block, block.time.start, m_shareOfKernel[block.kernel]);
            step(block, block.time.end, -m_shareOfKernel[block.kernel]);
        }
    }
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
        if (cell % width > 0)
            std::ranges::transform(cells[cell], cells[cell - 1], cells[cell].begin(), std::plus{});
    }
    return cells;
}

std::string SmLoad::blocksAt(std::size_t sm, Time time) const
{
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> counts;
    for (const BlockMap::Entry& block : m_map.blocks) {
        if (block.sm == sm && block.time.contains(time))
            ++counts[{block.stream, block.kernel}];
    }
    std::string text;
    for (const auto& [key, count] : counts) {
        text += fmt::format("{}{} of {} (stream {}): {:.0f}% of the SM", text.empty() ? "" : "\n",
                            counted(count, "block"), m_map.kernels[key.second].name, key.first + 1,
                            100 * m_shareOfKernel[key.second] * static_cast<double>(count));
    }
    return text;
}

void requireOwnKernels(const Workload& workload)
{
    if (!workload.has(isOwnKernel))
        throw InputError("only the lab's own kernels can say where they ran, and this workload has none. "
                         "Try the lesson on a full GPU");
}

TracePtr recordedBlocksOf(std::string_view origin)
{
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants) {
            const auto path = lessonTracePath(lesson.id, variant.name + ".blocks");
            if (std::error_code ignored; variant.workload.origin == origin && exists(path, ignored))
                return openTrace(path);
        }
    }
    return nullptr;
}

} // namespace streamscope

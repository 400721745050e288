#include "causality/building/draft.h"
#include "trace/coverage.h"

namespace streamscope {
namespace {

using Seconds = std::chrono::duration<double>;

/// What sixteen lanes of PCIe 5, 4 and 3 carry in practice.
double usualSpeed(const Graph& graph)
{
    const std::uint32_t generation = graph.devices.empty() ? 0 : graph.devices.front().computeMajor;
    return generation >= 9 ? 46e9 : generation == 8 ? 24e9 : 12e9;
}

struct Copy {
    WorkIndex work = noIndex;
    double bytes = 0;
    Duration length{};
    Duration shared{}; ///< While a copy ran the other way.

    bool ranAlone() const { return shared <= shareOf(length, tolerance::aloneShare); }
};

struct Throughput {
    double bytes = 0;
    Seconds time{};
};

Throughput whenAlone(std::span<const Copy> copies)
{
    Throughput sum;
    for (const Copy& copy : copies) {
        if (copy.ranAlone()) {
            sum.bytes += copy.bytes;
            sum.time += copy.length;
        }
    }
    return sum;
}

double slowdownOf(std::span<const Copy> copies)
{
    const Throughput alone = whenAlone(copies);
    Seconds shared{};
    Seconds achieved{}; // What was moved in that time, as time alone.
    for (const Copy& copy : copies) {
        if (!copy.ranAlone() && alone.bytes > 0) {
            shared += copy.shared;
            achieved += alone.time * (copy.bytes / alone.bytes) - (copy.length - copy.shared);
        }
    }
    return achieved.count() > 0 ? std::clamp(shared / achieved, 1.0, tolerance::worstDuplexSlowdown)
                                : tolerance::usualDuplexSlowdown;
}

/// For each of the buses' engines.
std::vector<std::vector<Copy>> busFillingCopies(const Graph& graph)
{
    std::vector<std::vector<Copy>> copies(2 * graph.program.gpus.size());
    std::vector<std::vector<Interval>> times(copies.size());
    for (const WorkIndex index : graph.workIndices()) {
        const std::uint32_t server = graph.program.work[index].server;
        if (server >= copies.size() || graph.isPageableCopy(index) ||
            graph.detailOf(index).bytes < busFillingCopy)
            continue;
        const Interval time = graph.work[index].time;
        copies[server].push_back(
            {index, static_cast<double>(graph.detailOf(index).bytes.count()), time.length()});
        times[server].push_back(time);
    }
    for (std::size_t server = 0; server < copies.size(); ++server) {
        const Coverage otherWay{times[graph.program.servers[server].opposite]};
        for (Copy& copy : copies[server])
            copy.shared = otherWay.within(graph.work[copy.work].time);
    }
    return copies;
}

} // namespace

void measureBus(Graph& graph)
{
    Throughput pinned;
    const std::vector<std::vector<Copy>> copies = busFillingCopies(graph);
    for (std::size_t server = 0; server < copies.size(); ++server) {
        const double slowdown = graph.program.servers[server].duplexSlowdown = slowdownOf(copies[server]);
        for (const Copy& copy : copies[server]) {
            Work& work = graph.program.work[copy.work];
            work.fillsBus = true;
            work.duration -= std::chrono::round<Duration>(copy.shared * (1 - 1 / slowdown));
            const SpanDetail& detail = graph.detailOf(copy.work);
            if (detail.bytes >= mebibyte &&
                (detail.source == MemoryKind::Pinned || detail.destination == MemoryKind::Pinned)) {
                pinned.bytes += copy.bytes;
                pinned.time += work.duration;
            }
        }
    }
    const bool isMeasured = pinned.time.count() > 0;
    graph.typical.pinnedBytesPerSecond = isMeasured ? pinned.bytes / pinned.time.count() : usualSpeed(graph);
    graph.typical.isPinnedSpeedMeasured = isMeasured;
}

} // namespace streamscope

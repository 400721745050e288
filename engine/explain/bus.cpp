#include "explain/recording.h"
#include "trace/coverage.h"

namespace streamscope {
namespace {

using Seconds = std::chrono::duration<double>;

/// For a trace that does not show it. Hosts differ: some lose a tenth, and some more than half.
constexpr double usualDuplexSlowdown = 1.3;
constexpr double worstDuplexSlowdown = 3;

/// What sixteen lanes of PCIe 5, 4 and 3 carry in practice.
double usualSpeed(const Recording& recording)
{
    const std::uint32_t generation = recording.devices.empty() ? 0 : recording.devices.front().computeMajor;
    return generation >= 9 ? 46e9 : generation == 8 ? 24e9 : 12e9;
}

struct Copy {
    WorkIndex work = noIndex;
    double bytes = 0;
    Duration length{};
    Duration shared{}; ///< While a copy ran the other way.

    bool ranAlone() const { return shared <= length / 20; }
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
    return achieved.count() > 0 ? std::clamp(shared / achieved, 1.0, worstDuplexSlowdown)
                                : usualDuplexSlowdown;
}

/// For each of the buses' engines.
std::vector<std::vector<Copy>> busFillingCopies(const Recording& recording)
{
    std::vector<std::vector<Copy>> copies(2 * recording.program.gpus.size());
    std::vector<std::vector<Interval>> times(copies.size());
    for (WorkIndex index = 0; index < recording.work.size(); ++index) {
        const std::uint32_t server = recording.program.work[index].server;
        if (server >= copies.size() || recording.isPageableCopy(index) ||
            recording.detailOf(index).bytes < busFillingCopy)
            continue;
        const Interval time = recording.work[index].time;
        copies[server].push_back(
            {index, static_cast<double>(recording.detailOf(index).bytes.count()), time.length()});
        times[server].push_back(time);
    }
    for (std::size_t server = 0; server < copies.size(); ++server) {
        const Coverage otherWay{times[recording.program.servers[server].opposite]};
        for (Copy& copy : copies[server])
            copy.shared = otherWay.within(recording.work[copy.work].time);
    }
    return copies;
}

} // namespace

void measureBus(Recording& recording)
{
    Throughput pinned;
    const std::vector<std::vector<Copy>> copies = busFillingCopies(recording);
    for (std::size_t server = 0; server < copies.size(); ++server) {
        const double slowdown = recording.program.servers[server].duplexSlowdown = slowdownOf(copies[server]);
        for (const Copy& copy : copies[server]) {
            Work& work = recording.program.work[copy.work];
            work.fillsBus = true;
            work.duration -= std::chrono::round<Duration>(copy.shared * (1 - 1 / slowdown));
            const SpanDetail& detail = recording.detailOf(copy.work);
            if (detail.bytes >= mebibyte &&
                (detail.source == MemoryKind::Pinned || detail.destination == MemoryKind::Pinned)) {
                pinned.bytes += copy.bytes;
                pinned.time += work.duration;
            }
        }
    }
    const bool isMeasured = pinned.time.count() > 0;
    recording.pinnedSpeed = {isMeasured ? pinned.bytes / pinned.time.count() : usualSpeed(recording),
                             isMeasured};
}

} // namespace streamscope

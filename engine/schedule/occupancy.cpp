#include "schedule/occupancy.h"

#include <array>
#include <limits>

namespace streamscope {
namespace {

constexpr std::int64_t warpSize = 32;
constexpr std::int64_t registerGranule = 256; // For each warp.
constexpr std::int64_t sharedGranule = 128;
constexpr std::int64_t mostThreadsInBlock = 1024;
constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

struct Architecture {
    std::uint32_t capability; ///< Major times 10, plus minor.
    std::uint32_t threadsPerSm;
    std::uint32_t blocksPerSm;
    std::int64_t sharedKibibytes;
};

// Each row holds up to the next.
constexpr auto architectures = std::to_array<Architecture>({
    {30, 2048, 16, 48},
    {37, 2048, 16, 112},
    {50, 2048, 32, 64},
    {52, 2048, 32, 96},
    {53, 2048, 32, 64},
    {61, 2048, 32, 96},
    {62, 2048, 32, 64},
    {70, 2048, 32, 96},
    {75, 1024, 16, 64},
    {80, 2048, 32, 164},
    {86, 1536, 16, 100},
    {87, 1536, 16, 164},
    {89, 1536, 24, 100},
    {90, 2048, 32, 228},
    {110, 1536, 24, 228},
    {120, 1536, 24, 100},
});

std::int64_t roundUp(std::int64_t value, std::int64_t granule)
{
    return (value + granule - 1) / granule * granule;
}

} // namespace

DeviceInfo withArchitectureLimits(DeviceInfo device)
{
    const auto after = std::ranges::upper_bound(architectures, device.computeMajor * 10 + device.computeMinor,
                                                {}, &Architecture::capability);
    if (after == architectures.begin())
        return device;
    const Architecture& known = *(after - 1);
    const auto fill = [](auto& limit, auto value) {
        if (limit == std::remove_reference_t<decltype(limit)>{})
            limit = value;
    };
    fill(device.threadsPerSm, known.threadsPerSm);
    fill(device.blocksPerSm, known.blocksPerSm);
    fill(device.registersPerSm, 65536U);
    fill(device.sharedMemoryPerSm, kibibyte * known.sharedKibibytes);
    if (device.computeMajor >= 8)
        fill(device.sharedMemoryReservedPerBlock, kibibyte);
    return device;
}

Resources capacityOf(const DeviceInfo& device)
{
    // The bounds keep sums of a damaged file's figures from overflowing.
    const auto bounded = [](std::int64_t figure) { return std::clamp<std::int64_t>(figure, 0, 1 << 24); };
    Resources capacity;
    capacity.add({bounded(device.blocksPerSm), bounded(device.threadsPerSm), bounded(device.registersPerSm),
                  bounded(device.sharedMemoryPerSm.count())},
                 bounded(device.smCount));
    return capacity;
}

std::optional<Footprint> footprintOf(const LaunchShape& shape, const DeviceInfo& device)
{
    const Resources gpu = capacityOf(device);
    if (gpu.threads == 0 || shape.block.count() == 0 || shape.block.count() > mostThreadsInBlock)
        return std::nullopt;
    const std::int64_t sms = std::min(device.smCount, 1U << 24U);
    const std::int64_t warps = roundUp(static_cast<std::int64_t>(shape.block.count()), warpSize) / warpSize;
    const auto sharedPart = [](Bytes bytes) { return std::clamp(bytes, Bytes{}, gibibyte).count(); };
    const std::array<std::int64_t, 4> wanted{
        1, warps * warpSize, warps * roundUp(shape.registersPerThread * warpSize, registerGranule),
        roundUp(sharedPart(shape.sharedMemory) + sharedPart(device.sharedMemoryReservedPerBlock),
                sharedGranule)};
    const std::array perSm{gpu.blocks / sms, gpu.threads / sms, gpu.registers / sms, gpu.sharedBytes / sms};

    // A limit of 0 is unknown and binds nothing. A block that ran did fit, whatever the figures say.
    std::array<std::int64_t, 4> taken{};
    std::array<std::int64_t, 4> fitting{};
    for (std::size_t index = 0; index < taken.size(); ++index) {
        taken[index] = std::min(wanted[index], perSm[index]);
        fitting[index] = taken[index] == 0 ? unlimited : perSm[index] / taken[index];
    }
    const auto tightest = std::ranges::min_element(fitting) - fitting.begin();
    return Footprint{.block = {taken[0], taken[1], taken[2], taken[3]},
                     .blocksThatFit = fitting[tightest] * sms,
                     .limit = static_cast<Limit>(tightest),
                     .leftOver = perSm[tightest] - fitting[tightest] * taken[tightest]};
}

} // namespace streamscope

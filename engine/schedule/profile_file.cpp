#include "base/files.h"
#include "base/installation.h"
#include "schedule/profile.h"
#include "workload/toml_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace streamscope {
namespace {

constexpr std::array thrustAlgorithms{StepKind::ThrustFill, StepKind::ThrustTransform, StepKind::ThrustSort,
                                      StepKind::ThrustReduce, StepKind::ThrustScan};
constexpr std::int64_t largestAmount = std::int64_t{1} << 50;
/// The model writes each part out for each call. A sort, which has the most, has about a dozen.
constexpr std::size_t mostParts = 1000;

/// Calls `visit(table, key, member, least, most)` for every number that is not in a list, table by table.
void forEachNumber(auto& profile, auto visit)
{
    auto& device = profile.device;
    visit("device", "compute_major", device.computeMajor, 1, 99);
    visit("device", "compute_minor", device.computeMinor, 0, 9);
    visit("device", "sm_count", device.smCount, 1, 4096);
    visit("device", "threads_per_sm", device.threadsPerSm, 1024, 1 << 16);
    visit("device", "blocks_per_sm", device.blocksPerSm, 1, 1024);
    visit("device", "registers_per_sm", device.registersPerSm, 1024, 1 << 20);
    visit("device", "shared_memory_per_sm", device.sharedMemoryPerSm, 1024, 1 << 24);
    visit("device", "shared_memory_reserved_per_block", device.sharedMemoryReservedPerBlock, 0, 1 << 16);
    visit("device", "copy_engines", device.copyEngines, 0, 64);
    visit("device", "memory", device.memory, 1, largestAmount);
    visit("device", "launch_queue_depth", profile.launchQueueDepth, 1, 1 << 20);
    for (std::size_t index = 0; index < profile.kernelRegisters.size(); ++index)
        visit("registers", enumNames<StepKind>[index], profile.kernelRegisters[index], 1, 255);
    visit("duplex_percent", "to_device", profile.duplexPercent[0], 100, 1000);
    visit("duplex_percent", "to_host", profile.duplexPercent[1], 100, 1000);
    for (std::size_t index = 0; index < enumNames<Handover>.size(); ++index)
        visit("latency_ns", enumNames<Handover>[index], profile.latencies[static_cast<Handover>(index)], 0,
              1'000'000'000);
}

std::int64_t numberOf(const auto& value)
{
    if constexpr (requires { value.count(); })
        return value.count();
    else
        return value;
}

std::string partText(const AlgorithmPart& part)
{
    const LaunchShape& shape = part.shape;
    if (part.kind != SpanKind::Kernel)
        return fmt::format(R"(["{}", {}])", nameOf(part.kind), part.duration.count());
    return fmt::format(R"(["kernel", {}, {}, {}, {}, {}])", part.duration.count(), shape.grid.count(),
                       shape.block.count(), shape.registersPerThread, shape.sharedMemory.count());
}

class ProfileReader {
public:
    ProfileReader(std::string_view text, const std::filesystem::path& name)
        : m_name(name), m_root(parseToml(text, name))
    {
    }

    DeviceProfile read() const
    {
        const toml::node& versionNode = member(m_root, "version");
        if (const std::int64_t version = number(versionNode, "version", 1, largestAmount);
            version > profileFormatVersion) {
            fail(versionNode, "version",
                 fmt::format("this is a version {} profile, and this Streamscope reads up to version {}; "
                             "use a newer Streamscope",
                             version, profileFormatVersion));
        }
        DeviceProfile profile{.device = {.name = text(member(m_root, "device"), "name")},
                              .driverVersion = text(m_root, "driver_version"),
                              .toolkitVersion = text(m_root, "toolkit_version"),
                              .measuredOn = text(m_root, "measured_on")};
        forEachNumber(profile, [&]<typename Value>(std::string_view table, std::string_view key, Value& value,
                                                   std::int64_t least, std::int64_t most) {
            value = static_cast<Value>(number(member(member(m_root, table), key), key, least, most));
        });
        for (std::size_t index = 0; index < profile.costs.size(); ++index)
            profile.costs[index] = curve(static_cast<Cost>(index));
        for (const StepKind kind : thrustAlgorithms)
            profile.algorithms[kind] = runs(nameOf(kind));
        return profile;
    }

private:
    [[noreturn]] void fail(const toml::node& node, std::string_view key, std::string_view what) const
    {
        throw InputError(locatedMessage(m_name, node.source().begin.line, key, what));
    }

    const toml::node& member(const toml::node& parent, std::string_view key) const
    {
        if (const toml::node* node = parent.is_table() ? findKey(*parent.as_table(), key) : nullptr)
            return *node;
        fail(parent, key, "a device profile needs this key; streamscope calibrate writes one");
    }

    std::string text(const toml::node& parent, std::string_view key) const
    {
        const toml::node& node = member(parent, key);
        if (!node.is_string())
            fail(node, key, "expected a quoted text");
        return node.as_string()->get();
    }

    std::int64_t number(const toml::node& node, std::string_view key, std::int64_t least,
                        std::int64_t most) const
    {
        const std::optional<std::int64_t> value = node.value_exact<std::int64_t>();
        if (!value || *value < least || *value > most)
            fail(node, key, fmt::format("expected a whole number from {} to {}", least, most));
        return *value;
    }

    const toml::array& list(const toml::node& node, std::string_view key, std::size_t least,
                            std::string_view form) const
    {
        if (!node.is_array() || node.as_array()->size() < least)
            fail(node, key, fmt::format("expected {}", form));
        return *node.as_array();
    }

    Curve curve(Cost cost) const
    {
        constexpr std::string_view form = "nanoseconds, or a list of [amount, nanoseconds]";
        const std::string_view key = nameOf(cost);
        const auto time = [&](const toml::node& node) {
            return Duration{
                number(node, key, mayBeNegative(cost) ? -longestCost.count() : 0, longestCost.count())};
        };
        const toml::node& costs = member(m_root, "cost_ns");
        if (isGraphSetup(cost) && costs.is_table() && findKey(*costs.as_table(), key) == nullptr)
            return {};
        const toml::node& node = member(costs, key);
        if (node.is_number())
            return {{{0, time(node)}}};
        Curve result;
        for (const toml::node& item : list(node, key, 1, form)) {
            const toml::array& point = list(item, key, 2, form);
            if (!result.points.emplace(number(point[0], key, 0, largestAmount), time(point[1])).second)
                fail(item, key, "this amount is given twice");
        }
        return result;
    }

    AlgorithmPart part(const toml::node& node, std::string_view key) const
    {
        constexpr std::string_view form =
            R"(["kernel", nanoseconds, blocks, threads, registers, shared bytes], ["memset", nanoseconds] or ["copy", nanoseconds])";
        const toml::array& fields = list(node, key, 2, form);
        const std::string kind = fields[0].value_or(std::string{});
        const Duration duration{number(fields[1], key, 0, longestCost.count())};
        if (sameName(kind, "memset") || sameName(kind, "copy"))
            return {parseEnum<SpanKind>(kind), duration};
        if (!sameName(kind, "kernel") || fields.size() < 6)
            fail(node, key, fmt::format("expected {}", form));
        const auto count = [&](std::size_t place, std::int64_t most) {
            return static_cast<std::uint32_t>(number(fields[place], key, 1, most));
        };
        return {SpanKind::Kernel,
                duration,
                {{count(2, 1 << 30), 1, 1},
                 {count(3, 1024), 1, 1},
                 count(4, 255),
                 Bytes{number(fields[5], key, 0, 1 << 24)}}};
    }

    std::map<Bytes, AlgorithmRun> runs(std::string_view key) const
    {
        constexpr std::string_view form = "a list of [bytes, part, ...]";
        std::map<Bytes, AlgorithmRun> result;
        for (const toml::node& item : list(member(member(m_root, "algorithms"), key), key, 1, form)) {
            const toml::array& fields = list(item, key, 2, form);
            if (fields.size() - 1 > mostParts)
                fail(
                    item, key,
                    fmt::format("this has {} parts, and one call can have {}", fields.size() - 1, mostParts));
            AlgorithmRun run;
            for (std::size_t index = 1; index < fields.size(); ++index)
                run.push_back(part(fields[index], key));
            if (!result.emplace(Bytes{number(fields[0], key, 1, largestAmount)}, std::move(run)).second)
                fail(item, key, "this size is given twice");
        }
        return result;
    }

    std::filesystem::path m_name;
    toml::table m_root;
};

std::filesystem::path profileFolder()
{
    return resourceDirectory() / "profiles";
}

} // namespace

std::string toToml(const DeviceProfile& profile)
{
    std::string text = fmt::format(
        "# A device profile for Streamscope's model, as `streamscope calibrate` measured it.\n"
        "version = {}\nmeasured_on = {}\ndriver_version = {}\ntoolkit_version = {}\n\n[device]\nname = {}\n",
        profileFormatVersion, tomlString(profile.measuredOn), tomlString(profile.driverVersion),
        tomlString(profile.toolkitVersion), tomlString(profile.device.name));
    std::string_view open = "device";
    forEachNumber(profile, [&](std::string_view table, std::string_view key, const auto& value, std::int64_t,
                               std::int64_t) {
        if (std::exchange(open, table) != table)
            text += fmt::format("\n[{}]\n", table);
        text += fmt::format("{} = {}\n", key, numberOf(value));
    });
    text += "\n[cost_ns]\n";
    for (std::size_t index = 0; index < profile.costs.size(); ++index) {
        const auto& points = profile.costs[index].points;
        if (points.empty())
            continue;
        std::vector<std::string> items;
        items.reserve(points.size());
        for (const auto& [amount, time] : points)
            items.push_back(fmt::format("[{}, {}]", amount, time.count()));
        const bool isConstant = points.size() == 1 && points.contains(0);
        text += fmt::format("{} = {}\n", enumNames<Cost>[index],
                            isConstant ? std::to_string(points.at(0).count())
                                       : fmt::format("[{}]", fmt::join(items, ", ")));
    }
    text += "\n[algorithms]\n";
    for (const auto& [kind, runs] : profile.algorithms) {
        text += fmt::format("{} = [\n", nameOf(kind));
        for (const auto& [size, run] : runs)
            text += fmt::format("    [{}, {}],\n", size.count(),
                                fmt::join(run | std::views::transform(partText), ", "));
        text += "]\n";
    }
    return text;
}

DeviceProfile parseProfile(std::string_view text, const std::filesystem::path& name)
{
    return ProfileReader{text, name}.read();
}

std::vector<std::string> bundledProfiles()
{
    std::vector<std::string> names;
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator{profileFolder(), missing}) {
        if (entry.path().extension() == ".toml")
            names.push_back(entry.path().stem().string());
    }
    std::ranges::sort(names);
    return names;
}

DeviceProfile loadProfile(std::string_view name)
{
    const std::string wanted =
        name.empty() ? environmentVariable("STREAMSCOPE_PROFILE").value_or("") : std::string{name};
    std::filesystem::path path = wanted;
    std::error_code missing;
    if (!std::filesystem::is_regular_file(path, missing) && !path.has_extension() &&
        !path.has_parent_path()) {
        const std::vector<std::string> names = bundledProfiles();
        if (names.empty())
            throw InputError(fmt::format("the model has no device profile: {} is missing or empty",
                                         profileFolder().string()));
        const auto found = std::ranges::find_if(
            names, [&](const std::string& known) { return wanted.empty() || sameName(known, wanted); });
        if (found == names.end())
            throw InputError(
                unknownName("profile", wanted, std::vector<std::string_view>{names.begin(), names.end()}));
        path = profileFolder() / (*found + ".toml");
    }
    return parseProfile(readFile(path, mebibyte), path);
}

} // namespace streamscope

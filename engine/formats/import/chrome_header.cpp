#include "formats/import/chrome_header.h"

#include "formats/import/chrome_details.h"

#include <fmt/format.h>

namespace streamscope::chrome {
namespace {

using json::Cursor;
using json::Raw;

/// More GPUs, lanes or settings than any machine has, and as many as a .sscope file lists.
constexpr std::size_t longestList = 4096;

std::string readText(Cursor& cursor)
{
    return validUtf8(cursor.text());
}

/// Reads an array of objects. `readMember(item, key)` must read the value.
template <typename Item>
std::vector<Item> readObjects(Cursor& cursor, auto readMember, std::size_t most = longestList)
{
    std::vector<Item> items;
    cursor.elements([&] {
        Item item;
        cursor.members([&](Raw key) { readMember(item, key); });
        if (items.size() < most)
            items.push_back(std::move(item));
    });
    return items;
}

/// PyTorch leaves out these two limits, which the architecture fixes.
void completeLimits(DeviceInfo& device)
{
    const std::uint32_t capability = device.computeMajor * 10 + device.computeMinor;
    if (device.blocksPerSm != 0 || capability < 50 || contains(device.name, "AMD") || device.name.empty())
        return;
    if (capability == 75 || capability == 86 || capability == 87)
        device.blocksPerSm = 16;
    else
        device.blocksPerSm = capability == 89 || capability >= 110 ? 24 : 32;
    device.sharedMemoryReservedPerBlock = capability >= 80 ? kibibyte : Bytes{};
}

std::vector<DeviceInfo> readDevices(Cursor& cursor)
{
    auto devices = readObjects<DeviceInfo>(cursor, [&cursor](DeviceInfo& device, Raw key) {
        const std::string text = cursor.text();
        const std::int64_t number = json::integer(text).value_or(0);
        const std::string name = lowercase(key); // 2021 has "MultiProcessor".
        if (name == "id")
            device.id = DeviceId{plausibleCount(number)};
        else if (name == "name")
            device.name = text;
        else if (name == "totalglobalmem")
            device.memory = plausibleSize(number);
        else if (name == "computemajor" || name == "major")
            device.computeMajor = plausibleCount(number);
        else if (name == "computeminor" || name == "minor")
            device.computeMinor = plausibleCount(number);
        else if (name == "numsms" || name == "multiprocessorcount")
            device.smCount = plausibleCount(number);
        else if (name == "maxthreadspermultiprocessor")
            device.threadsPerSm = plausibleCount(number);
        else if (name == "regspermultiprocessor")
            device.registersPerSm = plausibleCount(number);
        else if (name == "sharedmempermultiprocessor")
            device.sharedMemoryPerSm = plausibleSize(number);
        else if (name == "maxblockspermultiprocessor")
            device.blocksPerSm = plausibleCount(number);
        else if (name == "reservedsharedmemperblock")
            device.sharedMemoryReservedPerBlock = plausibleSize(number);
        else if (name == "asyncenginecount")
            device.copyEngines = plausibleCount(number);
        else if (name == "powerlimitmilliwatts")
            device.power.limit = Milliwatts{plausibleCount(number)};
        else if (name == "idlemilliwatts")
            device.power.idle = Milliwatts{plausibleCount(number)};
        else if (name == "busymilliwatts")
            device.power.busy = Milliwatts{plausibleCount(number)};
    });
    std::ranges::for_each(devices, completeLimits);
    return devices;
}

/// "12.9" from 12090.
std::string cudaVersion(Raw text)
{
    const std::int64_t number = json::integer(text).value_or(0);
    return number <= 0 ? std::string{} : fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

std::vector<Setting> readSettings(Cursor& cursor)
{
    std::vector<Setting> settings;
    cursor.members([&](Raw key) {
        Setting setting{validUtf8(json::unescaped(key)), readText(cursor)};
        if (settings.size() < longestList)
            settings.push_back(std::move(setting));
    });
    return settings;
}

std::vector<Lane> readLanes(Cursor& cursor)
{
    constexpr std::size_t mostLanes = 1'000'000;
    const auto readMember = [&cursor](Lane& lane, Raw key) {
        if (key == "kind")
            readEnum(cursor.value(), lane.kind);
        else if (key == "process")
            lane.process = static_cast<ProcessId>(cursor.number());
        else if (key == "device")
            lane.device = static_cast<DeviceId>(cursor.number());
        else if (key == "number")
            lane.number = cursor.number();
        else if (key == "name")
            lane.name = readText(cursor);
        else if (key == "flavour")
            readEnum(cursor.value(), lane.flavour);
        else if (key == "priority")
            lane.priority = static_cast<std::int32_t>(cursor.number());
        else
            cursor.value();
    };
    return readObjects<Lane>(cursor, readMember, mostLanes);
}

std::vector<ProcessInfo> readRanks(Cursor& cursor)
{
    // Keeps what a crafted file says within the range in which sums are safe.
    constexpr Duration longestShift = std::chrono::years{60};
    return readObjects<ProcessInfo>(cursor, [&](ProcessInfo& process, Raw key) {
        if (key == "process")
            process.id = static_cast<ProcessId>(cursor.number());
        else if (key == "rank")
            process.rank = Rank{plausibleCount(cursor.number())};
        else if (key == "world_size")
            process.rankCount = plausibleCount(cursor.number());
        else if (key == "job")
            process.job = readText(cursor);
        else if (key == "clock_shift_ns")
            process.clockShift = std::clamp(Duration{cursor.number()}, -longestShift, longestShift);
        else
            cursor.value();
    });
}

std::optional<Interval> readWindow(Cursor& cursor)
{
    std::vector<Time> ends;
    cursor.elements([&] { ends.push_back(timeAt(cursor.number())); });
    if (ends.size() != 2 || !MagnitudeGuard{}.admit(Interval{ends[0], ends[1]}).empty())
        return std::nullopt;
    return Interval{ends[0], ends[1]};
}

SwapUse readSwap(Cursor& cursor)
{
    SwapUse use;
    for (const Setting& member : readSettings(cursor)) {
        if (member.key == "name")
            use.name = member.value;
        else if (member.key == "acted" || member.key == "passed_through")
            (member.key == "acted" ? use.acted : use.passedThrough) =
                std::max<std::int64_t>(json::integer(member.value).value_or(0), 0);
    }
    return use;
}

void readRemarks(Raw key, Cursor& cursor, TraceDraft& draft)
{
    if (key == "warnings") {
        cursor.elements([&] { draft.warn(readText(cursor)); });
    } else if (key == "dropped") {
        for (const Setting& loss : readSettings(cursor))
            draft.lose(loss.key, std::max<std::int64_t>(json::integer(loss.value).value_or(0), 0));
    } else if (key == "ending") {
        readEnum(cursor.value(), draft.outcome().ending);
    } else if (key == "window_ns") {
        draft.outcome().window = readWindow(cursor);
    } else {
        cursor.value();
    }
}

/// The member that saveChromeTrace() adds.
void readOwnMember(Raw key, Cursor& cursor, Header& header, TraceDraft& draft)
{
    TraceInfo& info = draft.info();
    if (key == "source") // A prediction stays labelled as one.
        info.source = cursor.value() == nameOf(Source::Model) ? Source::Model : Source::Imported;
    else if (key == "profiler")
        readEnum(cursor.value(), info.profiler);
    else if (key == "timing")
        readEnum(cursor.value(), info.timing);
    else if (key == "title")
        info.title = readText(cursor);
    else if (key == "driver")
        info.driverVersion = readText(cursor);
    else if (key == "toolkit")
        info.toolkitVersion = readText(cursor);
    else if (key == "environment")
        info.environment = readSettings(cursor);
    else if (key == "swaps")
        cursor.elements([&] { info.swaps.push_back(readSwap(cursor)); });
    else if (key == "recorder_costs_ns")
        for (const Setting& cost : readSettings(cursor))
            info.recorderCosts.push_back({cost.key, Duration{json::integer(cost.value).value_or(0)}});
    else if (key == "lanes")
        header.lanes = readLanes(cursor);
    else if (key == "ranks")
        header.ranks = readRanks(cursor);
    else if (key == "processes")
        for (const Setting& process : readSettings(cursor))
            info.processes.push_back(
                {static_cast<ProcessId>(json::integer(process.key).value_or(0)), process.value});
    else
        readRemarks(key, cursor, draft);
}

} // namespace

void Header::read(Raw key, Raw text, const ImportLimits& limits, TraceDraft& draft)
{
    const std::string padded = std::string{text}.append(json::padding, '\0');
    Cursor value{{padded.data(), text.size()}, limits};
    if (key == "baseTimeNanoseconds") {
        baseTime = Duration{json::integer(text).value_or(0)};
    } else if (key == "cuda_driver_version") {
        draft.info().driverVersion = cudaVersion(text);
    } else if (key == "cuda_runtime_version") {
        draft.info().toolkitVersion = cudaVersion(text);
    } else if (key == "deviceProperties" || key == "computeProperties") {
        draft.info().devices = readDevices(value);
    } else if (key == "distributedInfo") {
        value.members([&](Raw name) {
            const Raw number = value.value();
            if (name == "rank")
                rank = json::integer(number);
            else if (name == "world_size")
                rankCount = plausibleCount(json::integer(number).value_or(0));
        });
    } else if (key == "streamscope") {
        isOwnExport = true;
        value.members([&](Raw name) { readOwnMember(name, value, *this, draft); });
    }
}

} // namespace streamscope::chrome

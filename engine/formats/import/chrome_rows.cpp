#include "formats/import/chrome_rows.h"

#include "formats/import/chrome_details.h"

#include <fmt/format.h>

#include <set>

namespace streamscope::chrome {
namespace {

using json::Raw;

/// An id that is text becomes this plus its place among the draft's names. No real id comes near, nor
/// does one come near its low half, which is all that a process or GPU keeps.
constexpr std::int64_t firstLabelId = std::int64_t{0x7F} << 56 | std::int64_t{0xC} << 28;

/// Keeps apart the pids of joined files, which containers often make equal. Linux has none as high.
constexpr std::int64_t pidsPerRank = 10'000'000;

/// The digits that follow `mark`, and what follows them.
std::optional<std::pair<std::int64_t, std::string_view>> numberAfter(std::string_view text,
                                                                     std::string_view mark)
{
    const std::size_t at = text.find(mark);
    if (at == std::string_view::npos)
        return std::nullopt;
    text.remove_prefix(at + mark.size());
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    const std::optional<std::int64_t> number = json::integer(digits);
    if (!number)
        return std::nullopt;
    return std::pair{*number, text.substr(digits.size())};
}

/// From "Stream #13(Compute)", with any kind of space.
std::optional<std::int64_t> streamOfRow(std::string_view rowName)
{
    const std::string_view before = rowName.substr(0, rowName.find('#'));
    const auto number = numberAfter(rowName, "#");
    if (!number || !(sameName(before, "stream") || sameName(before, "stream\xC2\xA0")))
        return std::nullopt;
    return number->first;
}

/// TensorFlow 1 gives each stream a process, "/device:GPU:0/stream:13 Compute". Returns the GPU and stream.
std::optional<std::pair<std::int64_t, std::int64_t>> oldTensorFlowStream(std::string_view processName)
{
    const std::string name = lowercase(processName);
    const auto gpu = numberAfter(name, "gpu:");
    const auto stream = gpu ? numberAfter(gpu->second, "/stream:") : std::nullopt;
    if (!stream || stream->second != " compute")
        return std::nullopt;
    return std::pair{gpu->first, stream->first};
}

bool repeatsOldTensorFlowStreams(std::string_view processName)
{
    return processName.ends_with("/stream:all Compute") || processName.ends_with("/memcpy Compute");
}

/// XLA names a launch after its kernel and a copy's call after the copy, or " ?? ".
std::string_view xlaCallName(SpanKind issued)
{
    constexpr auto names = nameList("cuLaunchKernel", "cuMemcpyAsync", "cuMemsetAsync");
    return names.at(indexOf(issued));
}

} // namespace

std::int64_t Rows::idOf(Raw text)
{
    if (const std::optional<std::int64_t> number = json::integer(text)) [[likely]]
        return *number;
    constexpr std::string_view prefix = "stream ";
    if (const auto number =
            text.starts_with(prefix) ? json::integer(text.substr(prefix.size())) : std::nullopt)
        return *number;
    return text.empty() ? 0 : firstLabelId + static_cast<std::int64_t>(internText(text, m_draft));
}

std::int64_t Rows::pidOf(const Event& event)
{
    const std::int64_t pid = idOf(event[Field::Pid]);
    return m_ranks.size() > 1 && pid < pidsPerRank ? pid + (std::ssize(m_ranks) - 1) * pidsPerRank : pid;
}

void Rows::declareRank(std::int64_t rank)
{
    if (m_ranks.empty() || m_ranks.back() != rank)
        m_ranks.push_back(rank);
}

std::string Rows::labelOrName(std::int64_t pid) const
{
    const auto named = m_processNames.find(pid);
    return pid >= firstLabelId || named == m_processNames.end() ? labelOf(pid) : named->second;
}

std::string Rows::labelOf(std::int64_t id) const
{
    if (id < firstLabelId || indexOf(id - firstLabelId) >= m_draft.nameCount())
        return {};
    return std::string{m_draft.name(static_cast<StringId>(id - firstLabelId))};
}

LaneId Rows::laneOf(const Key& key)
{
    const auto& [kind, process, device, number] = key;
    const auto hash =
        ((indexOf(process) * 31 + indexOf(device)) * 31 + indexOf(number)) * 0x9E3779B97F4A7C15U;
    auto& recent = m_recent[((hash >> 56U) + indexOf(kind)) % m_recent.size()];
    if (!recent || recent->first != key) [[unlikely]] {
        const auto [entry, added] = m_lanes.try_emplace(key);
        if (added)
            entry->second = makeLane(key);
        recent = *entry;
    }
    return recent->second;
}

LaneId Rows::makeLane(const Key& key)
{
    const auto& [kind, process, device, number] = key;
    const bool isUnowned = kind == Kind::UnownedStream;
    m_pids.resize(m_draft.laneCount());
    m_pids.push_back(process);
    return m_draft.addLane({.kind = kind == Kind::Stream || isUnowned ? LaneKind::Stream : LaneKind::Thread,
                            .process = isUnowned ? ProcessId::Unknown : static_cast<ProcessId>(process),
                            .device = static_cast<DeviceId>(device),
                            .number = number,
                            .name = labelOf(number)});
}

LaneId Rows::thread(const Event& event)
{
    return laneOf({Kind::Thread, event.has(Field::Process) ? idOf(event[Field::Process]) : pidOf(event), 0,
                   idOf(event[event.has(Field::Thread) ? Field::Thread : Field::Tid])});
}

LaneId Rows::stream(const Event& event)
{
    return stream(event, idOf(event[event.has(Field::Stream) ? Field::Stream : Field::Tid]));
}

LaneId Rows::stream(const Event& event, std::int64_t number)
{
    const std::int64_t device = idOf(event[event.has(Field::Device) ? Field::Device : Field::Pid]);
    if (event.has(Field::Process))
        return laneOf({Kind::Stream, event.number(Field::Process), device, number});
    return laneOf({Kind::UnownedStream, pidOf(event), device, number});
}

LaneId Rows::undecided(const Event& event)
{
    return laneOf({Kind::Undecided, pidOf(event), 0, idOf(event[Field::Tid])});
}

void Rows::nameProcess(const Event& event)
{
    m_processNames[pidOf(event)] = json::unescaped(event[Field::Label]);
}

void Rows::nameThread(const Event& event)
{
    m_threadNames[{pidOf(event), idOf(event[Field::Tid])}] = trimmed(json::unescaped(event[Field::Label]));
}

std::vector<Rows::Role> Rows::decideRoles()
{
    std::vector<Role> roles(m_draft.laneCount(), Role::Decided);
    // A trace of several hosts has a "/device:GPU:0" for each.
    std::map<std::int64_t, DeviceId> deviceOfProcess;
    std::set<DeviceId> taken;
    const auto deviceOf = [&](std::int64_t process, std::int64_t wanted) {
        const auto [entry, added] = deviceOfProcess.try_emplace(process, DeviceId{plausibleCount(wanted)});
        if (added && !taken.insert(entry->second).second)
            entry->second = *taken.insert(static_cast<DeviceId>(indexOf(*taken.rbegin()) + 1)).first;
        return entry->second;
    };
    for (const auto& [key, id] : m_lanes) {
        const auto& [kind, process, device, number] = key;
        if (kind != Kind::Undecided)
            continue;
        const std::string& processName = m_processNames[process];
        const std::string& rowName = m_threadNames[{process, number}];
        const auto gpu = numberAfter(processName, "/device:GPU:");
        const auto stream = streamOfRow(rowName);
        Role& role = roles[indexOf(id)] = Role::Stream;
        if (const auto old = oldTensorFlowStream(processName))
            m_draft.lane(id) = {LaneKind::Stream, ProcessId::Unknown, DeviceId{plausibleCount(old->first)},
                                old->second};
        else if (gpu && stream)
            m_draft.lane(id) = {LaneKind::Stream, ProcessId::Unknown, deviceOf(process, gpu->first), *stream};
        else
            role = repeatsOldTensorFlowStreams(processName) ? Role::Restated : Role::Host;
    }
    for (const auto& [key, id] : m_lanes) {
        if (roles[indexOf(id)] == Role::Host && deviceOfProcess.contains(std::get<1>(key)))
            roles[indexOf(id)] = Role::Restated; // "Steps", "XLA Ops" and the like.
    }
    return roles;
}

void Rows::reviseUndecided(std::span<const Role> roles)
{
    std::unordered_map<Correlation, SpanKind> issued;
    std::size_t offStream = 0;
    m_draft.revise([&](Span& span) {
        const Role role = roles[indexOf(span.lane)];
        SpanDetail work = m_draft.detail(span.detail);
        if (role != Role::Stream) {
            offStream += role != Role::Decided && work.shape.grid.count() > 0 ? 1 : 0;
            return role != Role::Restated;
        }
        issued.emplace(span.correlation, work.kind);
        if (work.direction != CopyDirection::Unknown || work.kind == SpanKind::Memset) {
            work.name = StringId::Empty;
            span.detail = m_draft.intern(work);
        }
        return true;
    });
    if (offStream > 0)
        m_draft.warn(fmt::format("{} a kernel's grid but no known category, and no row named `Stream #N` of "
                                 "a `/device:GPU:N`: not counted as GPU work.",
                                 counted(offStream, "event has", "events have")));
    issued.erase(Correlation::None);
    m_draft.revise([&](Span& span) {
        if (roles[indexOf(span.lane)] != Role::Host)
            return true;
        const SpanDetail guess = m_draft.detail(span.detail);
        const bool namesACall = callRoleOf(m_draft.name(guess.name)) != CallRole::Other;
        SpanDetail host{.kind = SpanKind::Call, .name = guess.name, .bytes = guess.bytes};
        if (const auto work = issued.find(span.correlation); work != issued.end() && !namesACall)
            host.name = m_draft.name(xlaCallName(work->second));
        else if (!namesACall && span.correlation == Correlation::None)
            host = {.kind = SpanKind::Range, .name = guess.name};
        host.arguments = guess.arguments;
        span.detail = m_draft.intern(host);
        return true;
    });
}

bool Rows::settle()
{
    const std::vector<Role> roles = decideRoles();
    if (std::ranges::any_of(roles, [](Role role) { return role != Role::Decided; }))
        reviseUndecided(roles);

    for (const auto& [key, id] : m_lanes) {
        const auto& [kind, process, device, number] = key;
        if (Lane& lane = m_draft.lane(id); !lane.isStream() && !m_threadNames[{process, number}].empty())
            lane.name = m_threadNames[{process, number}];
    }
    return std::ranges::find(roles, Role::Stream) != roles.end() ||
           std::ranges::any_of(m_processNames, [](const auto& named) { return named.second == "/host:CPU"; });
}

void Rows::nameProcesses(std::size_t callers)
{
    std::set<std::int64_t> processes;
    for (const auto& [key, id] : m_lanes) {
        if (!m_draft.lane(id).isStream())
            processes.insert(pidOf(id));
    }
    if (processes.empty())
        processes.insert(indexOf(ProcessId::Unknown)); // It can still have a rank.
    const auto joined = [](const std::string& first, const std::string& second) {
        return first.empty() || second.empty() ? first + second : first + ": " + second;
    };
    for (const std::int64_t process : processes) {
        const std::string& given = m_processNames[process];
        std::string name = joined(callers > 1 || given.empty() ? labelOf(process) : "", given);
        // A script that merges ranks keeps the first one's header, which says nothing of the others.
        if (!m_ranks.empty() && callers <= m_ranks.size()) {
            const auto part = std::clamp<std::int64_t>(process / pidsPerRank, 0, std::ssize(m_ranks) - 1);
            name = joined(fmt::format("rank {}", m_ranks[part]), name);
        }
        if (!name.empty())
            m_draft.info().processes.push_back({static_cast<ProcessId>(process), name});
    }
}

void Rows::describe(std::span<const Lane> lanes)
{
    for (const Lane& lane : lanes) {
        const auto device = static_cast<std::int64_t>(lane.isStream() ? lane.device : DeviceId::First);
        const auto known = m_lanes.find({lane.isStream() ? Kind::Stream : Kind::Thread,
                                         static_cast<std::int64_t>(lane.process), device, lane.number});
        if (known != m_lanes.end())
            m_draft.lane(known->second) = lane;
    }
}

} // namespace streamscope::chrome

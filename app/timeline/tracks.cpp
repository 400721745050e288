#include "timeline/tracks.h"

#include "document/figures.h"
#include "document/qt_text.h"
#include "ranks/process_ranks.h"
#include "timeline/rows_in_use.h"
#include "timeline/track_heights.h"
#include "trace/labels.h"
#include "trace/stacks.h"

#include <QHash>

namespace streamscope {
namespace {

/// A lane with more rows, such as a Python stack, starts collapsed.
constexpr int mostRowsOpen = 8;
constexpr int leastRowsOfWorkingThread = 3;

/// Of more processes than this only two start open, and of a group with more lanes, half as many.
constexpr std::size_t mostProcessesOpen = 4;
constexpr std::size_t mostLanesOpen = 64;

struct Group {
    Track header;
    std::vector<Track> lanes;
    ProcessId process = ProcessId::Unknown;
    bool startsCollapsed = false;
};

QString groupLabel(const Run& run, const Lane& lane, bool namesProcess)
{
    QString label = lane.kind == LaneKind::Thread ? "Host" : "Callback threads";
    if (lane.isStream()) {
        label = "GPU " + QString::number(indexOf(lane.device));
        if (const DeviceInfo* device = run.info().device(lane.device); device && !device->name.empty())
            label += " · " + printable(device->name);
    }
    return namesProcess ? printable(processLabel(run.info(), lane.process)) + " · " + label : label;
}

/// By rank. A thread's samples stand just above its calls.
std::vector<LaneId> lanesInOrder(const Trace& trace)
{
    const Catalog& catalog = trace.catalog();
    std::map<ProcessId, Rank> ranks;
    for (const ProcessInfo& process : trace.info().processes)
        ranks.emplace(process.id, rankOf(process));
    std::vector<LaneId> lanes = displayOrder(catalog);
    std::map<std::pair<ProcessId, std::int64_t>, std::size_t> placeOfOwner;
    std::vector<std::size_t> places(lanes.size());
    for (std::size_t place = 0; const LaneId id : lanes) {
        places[indexOf(id)] = place += 2;
        if (const Lane& lane = catalog.lane(id); lane.kind == LaneKind::Thread && lane.number > 0)
            placeOfOwner[{lane.process, sampleLaneNumber(lane.number)}] = place;
    }
    for (const LaneId id : lanes) {
        const Lane& lane = catalog.lane(id);
        if (const auto owner = placeOfOwner.find({lane.process, lane.number});
            lane.kind == LaneKind::Thread && owner != placeOfOwner.end())
            places[indexOf(id)] = owner->second - 1;
    }
    std::ranges::sort(lanes, {}, [&](LaneId id) {
        return std::pair{ranks.try_emplace(catalog.lane(id).process, Rank::None).first->second,
                         places[indexOf(id)]};
    });
    return lanes;
}

/// Keys are made of labels and not of the system's ids, which differ from one run to the next.
std::vector<Group> groupsOf(const Run& run)
{
    const Catalog& catalog = run.trace().catalog();
    std::vector<LaneId> lanes = lanesInOrder(run.trace());
    std::erase_if(lanes, [&](LaneId id) {
        const bool awaitsWork = run.isRunning() && run.isLabRun() && catalog.lane(id).isStream() &&
                                catalog.lane(id).flavour != StreamFlavour::LegacyDefault;
        return run.rows(id).empty() && !awaitsWork && !run.issued().contains(id);
    });
    std::map<ProcessId, std::size_t> processes;
    for (const LaneId id : lanes)
        processes.try_emplace(catalog.lane(id).process, processes.size());
    std::map<LaneId, double> overlapShares;
    for (const StreamStatistics& stream : run.statistics().streams) {
        if (stream.kernels > 0 && !hasOneStream(run))
            overlapShares[stream.lane] = stream.overlapShare();
    }

    std::vector<Group> groups;
    QHash<QString, int> uses;
    for (const LaneId id : lanes) {
        const Lane& lane = catalog.lane(id);
        const QString group = QString{"%1/%2%3"}
                                  .arg(processes[lane.process])
                                  .arg(toQt(nameOf(lane.kind)))
                                  .arg(indexOf(lane.device));
        if (groups.empty() || groups.back().header.key != group) {
            groups.push_back({{.kind = TrackKind::Group,
                               .key = group,
                               .group = group,
                               .label = groupLabel(run, lane, processes.size() > 1),
                               .device = lane.device,
                               .isOnGpu = lane.isStream(),
                               .canCollapse = true},
                              {},
                              lane.process});
        }
        Track track{.group = group,
                    .label = printable(laneLabel(lane)),
                    .lane = id,
                    .device = lane.device,
                    .isOnGpu = lane.isStream()};
        track.key = group + '/' + track.label;
        if (const int use = ++uses[track.key]; use > 1)
            track.key += '/' + QString::number(use);
        track.rows = std::max(1, static_cast<int>(run.rows(id).size()));
        if (overlapShares.contains(id))
            track.note = percent(overlapShares[id]);
        groups.back().lanes.push_back(track);
    }
    return groups;
}

/// The afterglow's lanes and then the running pass's new ones, so that none jumps as the pass fills in.
std::vector<Group> groupsOf(const Section& section)
{
    std::vector<Group> running = groupsOf(*section.run);
    if (!section.afterglow)
        return running;
    std::vector<Group> groups = groupsOf(*section.afterglow);
    for (Group& group : groups) {
        for (Track& track : group.lanes)
            track.afterglowLane = std::exchange(track.lane, LaneId::None);
    }
    for (const Group& group : running) {
        const auto known =
            std::ranges::find(groups, group.header.key, [](const Group& g) { return g.header.key; });
        if (known == groups.end()) {
            groups.push_back(group);
            continue;
        }
        for (const Track& track : group.lanes) {
            const auto lane = std::ranges::find(known->lanes, track.key, &Track::key);
            if (lane == known->lanes.end()) {
                known->lanes.push_back(track);
            } else {
                lane->lane = track.lane;
                lane->rows = std::max(lane->rows, track.rows);
            }
        }
    }
    return groups;
}

bool isCollapsed(const LaneArrangement& arrangement, const QString& key, bool atFirst)
{
    const auto choice = arrangement.collapsed.find(key);
    return choice == arrangement.collapsed.end() ? atFirst : choice->second;
}

/// What a group's lanes are to say something of. None where every lane and row is to be shown.
std::optional<Interval> stretchOf(const Group& group, const Section& section,
                                  const LaneArrangement& arrangement, const TrackRoom& room)
{
    const Run& run = *section.run;
    if (run.isLabRun() || run.isRunning() || !arrangement.foldsMany)
        return std::nullopt;
    if (room.shown)
        return room.shown->on(run.origin());
    if (!room.isWithinSteps || section.steps() == nullptr)
        return std::nullopt;
    const Steps& steps = *section.steps();
    return group.header.isOnGpu ? steps.wall() : steps.issuedBy(group.process);
}

/// Leaves out the lanes and rows that are idle, but for those that the user has opened.
void keepToStretch(Group& group, const Run& run, Interval stretch, const LaneArrangement& arrangement,
                   bool isPage)
{
    for (Track& lane : std::exchange(group.lanes, {})) {
        const RowsInUse used = RowsInUse::of(run.trace(), lane.lane, stretch);
        if (used.isIdle() && !arrangement.collapsed.contains(group.header.key))
            continue;
        if (!used.isIdle() && isCollapsed(arrangement, lane.key, true)) {
            lane.outerRows = used.first;
            lane.rows = isPage ? used.end : lane.rows;
        }
        group.lanes.push_back(std::move(lane));
    }
}

/// The heading says how many of `all` lanes are hidden.
void arrange(Group& group, std::size_t all, const LaneArrangement& arrangement,
             std::span<const LaneId> workingThreads)
{
    group.header.collapsed = isCollapsed(arrangement, group.header.key, group.startsCollapsed);
    std::erase_if(group.lanes, [&](const Track& lane) {
        return group.header.collapsed || arrangement.hidden.contains(lane.key);
    });
    if (group.lanes.size() < all)
        group.header.note = toQt(counted(all - group.lanes.size(), "lane")) + " hidden";
    if (const auto order = arrangement.order.find(group.header.key); order != arrangement.order.end()) {
        // A lane that the order lacks has index -1, and so goes last.
        std::ranges::stable_sort(group.lanes, {}, [&](const Track& lane) {
            return static_cast<std::size_t>(order->second.indexOf(lane.key));
        });
    }
    for (Track& lane : group.lanes) {
        lane.canCollapse = lane.rows > 1;
        const bool isWorking = std::ranges::count(workingThreads, lane.lane) > 0;
        lane.collapsed =
            lane.canCollapse && isCollapsed(arrangement, lane.key, !isWorking && lane.rows > mostRowsOpen);
        const int rows = lane.rows -= lane.outerRows;
        if (lane.collapsed) {
            lane.rows = 1;
        } else if (!arrangement.collapsed.contains(lane.key)) {
            lane.rows = std::min(lane.rows, mostRowsOfWorkingThread);
            if (!workingThreads.empty() && !lane.isOnGpu)
                lane.leastRows = isWorking ? leastRowsOfWorkingThread : 1;
        }
        lane.hasDeeperRows = lane.rows < rows;
    }
}

void addLevelTracks(std::vector<Track>& tracks, const Section& section, const Chart& chart,
                    const Track& header)
{
    std::int64_t kernels = 0;
    std::int64_t memory = 0;
    for (const Run* run : {section.run.get(), section.afterglow.get()}) {
        if (run != nullptr && run->gpus().contains(header.device)) {
            kernels = std::max(kernels, run->gpus().at(header.device).kernelsRunning.peak());
            memory = std::max({memory, run->gpus().at(header.device).memory.peak(),
                               run->gpus().at(header.device).memoryHeld.peak()});
        }
    }
    const auto add = [&](TrackKind kind, const QString& label, const QString& peak) {
        const QString key = header.key + "//" + label;
        if (!chart.lanes.hidden.contains(key)) {
            tracks.push_back({.kind = kind,
                              .key = key,
                              .group = header.key,
                              .label = label,
                              .note = peak,
                              .device = header.device});
        }
    };
    if (kernels > 0 && !chart.lanes.omitted.contains(LaneSort::Kernels))
        add(TrackKind::KernelsRunning, "kernels running", QString::number(kernels));
    if (memory > 0 && !header.collapsed && !chart.lanes.omitted.contains(LaneSort::Memory))
        add(TrackKind::Memory, "memory", toQt(Bytes{memory}));
}

/// Moves all but the lanes with the most spans to a group of their own, which starts collapsed.
std::optional<Group> splitOffQuietLanes(Group& group, const Run& run)
{
    if (group.lanes.size() <= mostLanesOpen)
        return std::nullopt;
    std::vector<std::pair<std::size_t, QString>> counts;
    for (const Track& lane : group.lanes) {
        const std::span<const Row> rows =
            lane.lane == LaneId::None ? std::span<const Row>{} : run.trace().rows(lane.lane);
        counts.emplace_back(rows.empty() ? 0 : rows.front().size(), lane.key);
    }
    std::ranges::stable_sort(counts, std::greater{}, [](const auto& count) { return count.first; });
    std::set<QString> open;
    for (const auto& [count, key] : counts | std::views::take(mostLanesOpen / 2))
        open.insert(key);
    Group quiet{group.header, {}, group.process, true};
    quiet.header.group = quiet.header.key += "/quiet";
    quiet.header.label += group.header.isOnGpu ? " · other streams" : " · other threads";
    for (Track& lane : std::exchange(group.lanes, {})) {
        Group& home = open.contains(lane.key) ? group : quiet;
        lane.group = home.header.key;
        home.lanes.push_back(std::move(lane));
    }
    return quiet;
}

/// Leaves two processes open, which in a job are the latest rank and a typical one. One heading stands for
/// the others, of which only what the user has opened shows.
void foldProcesses(std::vector<Group>& groups, const Section& section, const LaneArrangement& arrangement)
{
    std::vector<ProcessId> processes;
    for (const Group& group : groups) {
        if (group.header.isOnGpu && (processes.empty() || processes.back() != group.process))
            processes.push_back(group.process);
    }
    const RankTimes* ranks = section.ranks();
    if (!arrangement.foldsMany ||
        processes.size() <= (arrangement.isPlain && ranks != nullptr ? 2 : mostProcessesOpen))
        return;
    std::set<ProcessId> open{processes[0], processes[1]};
    if (ranks != nullptr)
        open = {ranks->job->members[ranks->latestFirst().front()].process,
                ranks->job->members[ranks->typical()].process};
    const auto others = std::ranges::stable_partition(
        groups, [&open](const Group& group) { return open.contains(group.process); });
    const std::size_t count = processes.size() - open.size();
    Group heading{{.kind = TrackKind::Group,
                   .key = "others",
                   .group = "others",
                   .label = toQt(ranks != nullptr ? counted(count, "other rank")
                                                  : counted(count, "other process", "other processes")),
                   .canCollapse = true}};
    heading.startsCollapsed = true;
    for (Group& group : others)
        group.startsCollapsed = true;
    const auto first = groups.insert(others.begin(), heading) + 1;
    if (isCollapsed(arrangement, heading.header.key, true)) {
        const auto isShut = [&](const Group& group) {
            return isCollapsed(arrangement, group.header.key, true);
        };
        groups.erase(std::remove_if(first, groups.end(), isShut), groups.end());
    }
}

bool isOfLateRank(const Group& group, const Section& section)
{
    const RankTimes* ranks = section.ranks();
    return ranks != nullptr && std::ranges::any_of(ranks->late, [&](std::uint32_t member) {
               return ranks->job->members[member].process == group.process;
           });
}

/// Late ranks come first.
std::vector<Group> shownGroupsOf(const Section& section, const LaneArrangement& arrangement)
{
    std::vector<Group> groups;
    for (Group& group : groupsOf(section)) {
        std::optional<Group> quiet = splitOffQuietLanes(group, *section.run);
        groups.push_back(std::move(group));
        if (quiet) {
            quiet->startsCollapsed = arrangement.foldsMany;
            groups.push_back(std::move(*quiet));
        }
    }
    foldProcesses(groups, section, arrangement);
    std::ranges::stable_partition(groups,
                                  [&section](const Group& group) { return isOfLateRank(group, section); });
    return groups;
}

void addSection(std::vector<Track>& tracks, const Chart& chart, std::size_t index, const TrackRoom& room)
{
    const Section& section = chart.sections[index];
    const std::size_t first = tracks.size();
    if (chart.sections.size() > 1)
        tracks.push_back({.kind = TrackKind::Caption, .label = section.caption, .rows = room.captionLines});
    // Stacked passes need the room, and their lanes' names say enough.
    const bool isPlain = (chart.sections.size() > 1 || chart.lanes.isPlain) && section.run->isLabRun();
    std::span<const LaneId> workingThreads;
    if (chart.sections.size() == 1 && section.steady)
        workingThreads = section.steady->workingThreads;
    std::set<DeviceId> levelled;
    for (Group& group : shownGroupsOf(section, chart.lanes)) {
        const bool isOmitted =
            !group.lanes.empty() &&
            chart.lanes.omitted.contains(group.header.isOnGpu ? LaneSort::Streams : LaneSort::Host);
        if (isOmitted && !group.header.isOnGpu)
            continue;
        if (isOmitted)
            group.lanes.clear();
        const std::size_t lanes = group.lanes.size();
        if (const std::optional<Interval> stretch = stretchOf(group, section, chart.lanes, room))
            keepToStretch(group, *section.run, *stretch, chart.lanes, room.shown.has_value());
        if (room.shown && lanes > 0 && group.lanes.empty() && !group.header.isOnGpu)
            continue;
        arrange(group, room.shown ? group.lanes.size() : lanes, chart.lanes, workingThreads);
        const bool isLate = isOfLateRank(group, section);
        if (isLate)
            group.header.label += " · late";
        if (!isPlain || !group.header.note.isEmpty())
            tracks.push_back(group.header);
        tracks.insert(tracks.end(), group.lanes.begin(), group.lanes.end());
        const bool isFolded = group.startsCollapsed && group.header.collapsed;
        if (group.header.isOnGpu && !isFolded && levelled.insert(group.header.device).second)
            addLevelTracks(tracks, section, chart, group.header);
    }
    for (Track& track : std::span{tracks}.subspan(first))
        track.section = index;
}

} // namespace

std::vector<Track> layOutTracks(const Chart& chart, const TrackRoom& room)
{
    std::vector<Track> tracks;
    for (std::size_t index = 0; index < chart.sections.size(); ++index)
        addSection(tracks, chart, index, room);
    const bool isJob = !chart.sections.empty() && chart.sections.front().ranks() != nullptr;
    makeRoomForStreams(tracks, isJob ? 2 : 1, room.shown ? 0 : room.height);

    setHeights(tracks, room.height);
    return tracks;
}

bool moveLane(LaneArrangement& arrangement, std::span<const Track> tracks, const Track& lane,
              const Track& target)
{
    QStringList keys;
    for (const Track& track : tracks) {
        if (track.kind == TrackKind::Lane && track.section == lane.section && track.group == lane.group)
            keys << track.key;
    }
    if (lane.key == target.key || !keys.contains(lane.key) || !keys.contains(target.key))
        return false;
    keys.move(keys.indexOf(lane.key), keys.indexOf(target.key));
    arrangement.order[lane.group] = keys;
    return true;
}

} // namespace streamscope

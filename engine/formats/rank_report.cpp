#include "formats/rank_report.h"

#include "base/quantities.h"
#include "base/text.h"
#include "ranks/process_ranks.h"
#include "ranks/rank_tolerances.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

bool haveMet(const Overview& overview)
{
    return overview.ranks && !overview.ranks->members.empty();
}

Duration clockShiftOf(const Trace& trace, ProcessId process)
{
    const auto known = std::ranges::find(trace.info().processes, process, &ProcessInfo::id);
    return known == trace.info().processes.end() ? Duration{} : known->clockShift;
}

std::string signedDuration(Duration time)
{
    return (time < Duration{} ? "-" : "+") + formatDuration(std::chrono::abs(time));
}

std::string missingSentence(const Job& job)
{
    constexpr std::uint32_t mostNamed = 1U << 16U;
    if (job.areRanksNumberedHere || job.members.size() >= job.rankCount)
        return {};
    std::vector<Rank> missing;
    for (std::uint32_t rank = 0; rank < std::min(job.rankCount, mostNamed); ++rank) {
        if (!std::ranges::binary_search(job.members, Rank{rank}, {}, &Participant::rank))
            missing.push_back(Rank{rank});
    }
    return fmt::format("The job has {} ranks, and the trace lacks {}. Waiting for {} counts as moving data, "
                       "unless a late rank explains it.",
                       job.rankCount, ranksText(missing), missing.size() == 1 ? "it" : "those");
}

enum class FileEdge : std::uint8_t { Start, End };

std::string shortFileSentence(const Trace& trace, const Overview& overview, FileEdge edge)
{
    const RankTimes& times = *overview.ranks;
    const Interval whole = trace.wall();
    // Profilers do not start and stop at quite one moment.
    const Duration least =
        overview.steps ? overview.steps->median / 2 : shareOf(times.wall.length(), tolerance::leastStepLoss);
    std::vector<Rank> ranks;
    Duration most{};
    bool isInWall = false;
    for (std::uint32_t member = 0; member < times.members.size(); ++member) {
        const RankTime& own = times.members[member];
        const Interval beyond = edge == FileEdge::Start
                                    ? Interval{whole.start, std::max(own.recorded.start, whole.start)}
                                    : Interval{std::min(own.recorded.end, whole.end), whole.end};
        if (beyond.length() <= least)
            continue;
        ranks.push_back(times.rankOf(member));
        most = std::max(most, beyond.length());
        isInWall |= std::min(beyond.end, times.wall.end) - std::max(beyond.start, times.wall.start) > least;
    }
    if (ranks.empty())
        return {};
    const bool isOne = ranks.size() == 1;
    return fmt::format("The {} of {} {}{} {}{} {}. {}", isOne ? "file" : "files", ranksText(ranks),
                       edge == FileEdge::Start ? "begin" : "end", isOne ? "s" : "", isOne ? "" : "up to ",
                       formatDuration(most), edge == FileEdge::Start ? "late" : "early",
                       isInWall ? "That time counts as neither idle nor late, and waiting for a rank in it "
                                  "counts as moving data."
                                : "That time is left out for all ranks.");
}

std::string clockSentence(const Trace& trace, const Job& job)
{
    std::vector<Rank> moved;
    Duration most{};
    for (const Participant& member : job.members) {
        const Duration shift = clockShiftOf(trace, member.process);
        if (std::chrono::abs(shift) > tolerance::collectiveEnds)
            moved.push_back(member.rank);
        most = std::ranges::max(most, shift, {}, [](Duration time) { return std::chrono::abs(time); });
    }
    if (moved.empty())
        return {};
    constexpr std::size_t mostNamed = 8;
    return fmt::format("The clocks differ. To make the collectives end together, {} {} {}.",
                       moved.size() > mostNamed ? counted(moved.size(), "rank") : ranksText(moved),
                       moved.size() == 1 ? "was moved by" : "were moved by up to",
                       moved.size() == 1 ? signedDuration(most) : formatDuration(std::chrono::abs(most)));
}

} // namespace

std::string lateRankSentence(const Overview& overview)
{
    if (!haveMet(overview))
        return {};
    const RankTimes& times = *overview.ranks;
    const auto amount = [&](Duration time) {
        return fmt::format("{}{} ({:.0f}%)", formatDuration(time / overview.stepCount()),
                           overview.steps ? " a step" : "", 100 * ratio(time, times.wall.length()));
    };
    if (times.straggler() != noIndex)
        return fmt::format("Rank {} is late: the others wait {} for it.",
                           indexOf(times.rankOf(times.straggler())),
                           amount(times.members[times.straggler()].lateness));
    const auto several = [&](std::span<const std::uint32_t> members) {
        std::vector<Rank> ranks;
        Duration least = Duration::max();
        for (const std::uint32_t member : members) {
            ranks.push_back(times.rankOf(member));
            least = std::min(least, times.members[member].lateness);
        }
        return fmt::format("Several are late: the others wait at least {} for {}.", amount(least),
                           ranksText(ranks));
    };
    if (!times.late.empty())
        return several(times.late);
    std::vector<Rank> inSomeSteps;
    std::vector<std::uint32_t> notable;
    bool isAnyLast = false;
    for (std::uint32_t member = 0; member < times.members.size(); ++member) {
        const RankTime& own = times.members[member];
        if (own.lateSteps > 0)
            inSomeSteps.push_back(times.rankOf(member));
        if (ratio(own.lateness, times.wall.length()) >= tolerance::notableLateness) {
            notable.push_back(member);
            isAnyLast = isAnyLast || own.lastArrivals > 0;
        }
    }
    if (inSomeSteps.size() > 1 && ratio(times.lost, times.wall.length()) >= tolerance::notableLateness)
        return fmt::format("The late rank changes from step to step ({}), and the others wait {}.",
                           ranksText(inSomeSteps), amount(times.lost));
    return notable.size() > 1 && isAnyLast ? several(notable) : "No one rank keeps the others waiting.";
}

std::vector<std::string> rankRemarks(const Trace& trace, const Overview& overview)
{
    if (!haveMet(overview))
        return {};
    const Job& job = *overview.ranks->job;
    std::vector<std::string> remarks{
        lateRankSentence(overview),
        missingSentence(job),
        shortFileSentence(trace, overview, FileEdge::Start),
        shortFileSentence(trace, overview, FileEdge::End),
        clockSentence(trace, job),
        job.areRanksNumberedHere
            ? "The trace names no ranks, so they are numbered in order of GPU and process."
            : ""};
    std::erase(remarks, "");
    return remarks;
}

FigureTable rankTable(const Trace& trace, const Overview& overview, std::size_t mostRows)
{
    FigureTable table{"Ranks",
                      {"rank", "compute", "waiting for ranks", "moving data", "arrived last", "clock moved"}};
    if (!haveMet(overview))
        return table;
    const RankTimes& times = *overview.ranks;
    std::vector<std::uint32_t> listed = times.latestFirst();
    if (listed.size() > mostRows) {
        table.title =
            fmt::format("Ranks: {} of {}, with the latest and a typical one", mostRows, listed.size());
        listed.resize(mostRows);
        if (const std::uint32_t typical = times.typical(); std::ranges::count(listed, typical) == 0)
            listed.back() = typical;
    }
    std::ranges::sort(listed);
    for (const std::uint32_t member : listed) {
        const RankTime& own = times.members[member];
        const auto share = [whole = own.recordedIn(times.wall)](Duration time) {
            return whole == Duration{} ? "-" : fmt::format("{:.0f}%", 100 * ratio(time, whole));
        };
        const Duration shift = clockShiftOf(trace, times.job->members[member].process);
        table.rows.push_back({fmt::format("{}{}", indexOf(times.rankOf(member)), own.isLate ? " (late)" : ""),
                              share(own.compute), share(own.waiting), share(own.moving),
                              counted(own.lastArrivals, "time"),
                              shift == Duration{} ? "-" : signedDuration(shift)});
    }
    return table;
}

void writeRanks(JsonWriter& json, const Trace& trace, const Overview& overview)
{
    const RankTimes none;
    const RankTimes& times = overview.ranks ? *overview.ranks : none;
    const auto numberOf = [&times](std::uint32_t member) {
        return member == noIndex ? std::nullopt : std::optional{indexOf(times.rankOf(member))};
    };
    json.key("straggler").value(numberOf(times.straggler()));
    json.key("ranks").objects(std::views::iota(0U, times.members.size()), [&](std::uint32_t member) {
        const RankTime& own = times.members[member];
        const Participant& participant = times.job->members[member];
        json.key("rank").value(numberOf(member));
        json.key("process").value(indexOf(participant.process));
        json.key("device").value(indexOf(participant.device));
        json.key("compute_ns").value(own.compute);
        json.key("waiting_ns").value(own.waiting);
        json.key("moving_ns").value(own.moving);
        json.key("last_arrivals").value(own.lastArrivals);
        json.key("late").value(own.isLate);
        json.key("late_steps").value(own.lateSteps);
        json.key("recorded_ns").value(own.recordedIn(times.wall));
        json.key("clock_shift_ns").value(clockShiftOf(trace, participant.process));
    });
}

} // namespace streamscope

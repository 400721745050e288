#include "formats/rank_report.h"

#include "base/quantities.h"
#include "base/text.h"
#include "ranks/process_ranks.h"
#include "ranks/rank_tolerances.h"

#include <fmt/format.h>

#include <set>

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
    if (times.straggler != noIndex)
        return fmt::format("Rank {} is late: the others wait {} for it.",
                           indexOf(times.rankOf(times.straggler)),
                           amount(times.members[times.straggler].lateness));
    std::set<Rank> late;
    for (const std::uint32_t member : times.lateInSteps) {
        if (member != noIndex)
            late.insert(times.rankOf(member));
    }
    if (late.size() > 1 && ratio(times.lost, times.wall.length()) >= tolerance::notableLateness)
        return fmt::format("The late rank changes from step to step ({}), and the others wait {}.",
                           ranksText({late.begin(), late.end()}), amount(times.lost));
    std::vector<Rank> together;
    Duration least = Duration::max();
    bool isAnyLast = false;
    for (std::uint32_t member = 0; member < times.members.size(); ++member) {
        if (const RankTime& own = times.members[member];
            ratio(own.lateness, times.wall.length()) >= tolerance::notableLateness) {
            together.push_back(times.rankOf(member));
            least = std::min(least, own.lateness);
            isAnyLast = isAnyLast || own.lastArrivals > 0;
        }
    }
    if (together.size() > 1 && isAnyLast)
        return fmt::format("Several are late: the others wait at least {} for {}.", amount(least),
                           ranksText(together));
    return "No one rank keeps the others waiting.";
}

std::vector<std::string> rankRemarks(const Trace& trace, const Overview& overview)
{
    if (!haveMet(overview))
        return {};
    const Job& job = *overview.ranks->job;
    std::vector<std::string> remarks{
        lateRankSentence(overview), missingSentence(job), clockSentence(trace, job),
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
    const auto share = [&](Duration time) {
        return fmt::format("{:.0f}%", 100 * ratio(time, times.wall.length()));
    };
    for (const std::uint32_t member : listed) {
        const RankTime& own = times.members[member];
        const Duration shift = clockShiftOf(trace, times.job->members[member].process);
        table.rows.push_back(
            {fmt::format("{}{}", indexOf(times.rankOf(member)), member == times.straggler ? " (late)" : ""),
             share(own.compute), share(own.waiting), share(own.moving), counted(own.lastArrivals, "time"),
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
    json.key("straggler").value(numberOf(times.straggler));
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
        json.key("late_steps").value(std::ranges::count(times.lateInSteps, member));
        json.key("clock_shift_ns").value(clockShiftOf(trace, participant.process));
    });
}

} // namespace streamscope

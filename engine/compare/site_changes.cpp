#include "compare/site_changes.h"

#include "steps/span_table.h"
#include "trace/tolerances.h"

namespace streamscope {
namespace {

/// The others take one change wherever they show, and their site is only where most of them happened to be.
constexpr CauseSet causesOfSites{Cause::HostSync,     Cause::DeviceFree,   Cause::HostAlloc,
                                 Cause::PageableCopy, Cause::BlockingCall, Cause::HostBusy,
                                 Cause::RepeatedSetup};
/// A finding within this factor of the least that counts may have been just under it in another run.
constexpr double nearThreshold = 1.5;
/// Where no line tells waits apart, so many times as many may hold a new one.
constexpr double moreOften = 1.5;

constexpr std::string_view cannotBeMatched =
    "Only one side names its lines. Record both with `streamscope record`";
constexpr std::string_view mayHoldAnother =
    "It waits more often, and no line says where. Use `streamscope record`, and compile C++ with -g";
constexpr std::string_view couldNotShow =
    "A run before could not have shown it. Record both sides with `streamscope record`";

constexpr std::string_view lackedRanks =
    "A run before lacks some ranks. Give both sides the same ranks' files";

bool isLine(std::string_view site)
{
    return SourceFrame::fromText(site).has_value();
}

/// A cause at a site, on one side. Each list has an entry for every run.
struct Stall {
    std::string title;
    std::vector<Duration> lost;
    std::vector<double> counts;
    CauseSet joined;      ///< With the other causes under its line.
    bool isNamed = false; ///< It is a finding's first site in some run.
};

/// All the runs of one side. They are of one program, though not always from one folder.
class Side {
public:
    explicit Side(std::span<const RunSummary> runs) : m_runCount(runs.size())
    {
        for (std::size_t run = 0; run < runs.size(); ++run) {
            for (const ProgramLine& line : runs[run].lines) {
                const std::size_t place = placeOf(line.site);
                lines[place].calls.insert(line.calls.begin(), line.calls.end());
                lines[place].kernels.insert(line.kernels.begin(), line.kernels.end());
                lines[place].copies.insert(line.copies.begin(), line.copies.end());
                m_host[place][run] += line.host;
            }
            for (const Finding& finding : runs[run].findings)
                add(finding, run, runs[run].stepCount);
        }
        for (std::size_t place = 0; place < lines.size(); ++place)
            lines[place].host = spreadOf(m_host[place]).median;
    }

    const Stall* find(Cause cause, std::optional<std::size_t> place) const
    {
        const auto found = place ? stalls.find({cause, *place}) : stalls.end();
        return found == stalls.end() ? nullptr : &found->second;
    }
    std::vector<Duration> lostAt(const Stall* stall) const
    {
        return stall != nullptr ? stall->lost : std::vector<Duration>(m_runCount);
    }

    std::vector<ProgramLine> lines;
    std::map<std::pair<Cause, std::size_t>, Stall> stalls;

private:
    std::size_t placeOf(const std::string& site)
    {
        std::optional<SourceFrame> frame = SourceFrame::fromText(site);
        if (frame)
            frame->file.erase(0, frame->file.rfind('/') + 1);
        const auto [entry, isNew] = m_places.try_emplace(frame ? frame->text() : site, lines.size());
        if (isNew) {
            lines.push_back({site});
            m_host.emplace_back(m_runCount);
        }
        return entry->second;
    }

    /// Its sites share its cost as they share the host's time.
    void add(const Finding& finding, std::size_t run, double stepCount)
    {
        const bool hasSites = causesOfSites.contains(finding.cause);
        std::vector<std::size_t> places{placeOf(hasSites ? finding.site : "")};
        for (const std::string& site : finding.otherSites | std::views::take(hasSites ? noIndex : 0))
            places.push_back(placeOf(site));
        Duration host{};
        for (const std::size_t place : places)
            host += m_host[place][run];
        for (const std::size_t place : places) {
            const double share =
                host > Duration{} ? ratio(m_host[place][run], host) : 1 / static_cast<double>(places.size());
            Stall& stall = stalls[{finding.cause, place}];
            stall.lost.resize(m_runCount);
            stall.counts.resize(m_runCount);
            stall.title = finding.title;
            stall.lost[run] += std::max(shareOf(finding.lost, share), Duration{1});
            stall.counts[run] += share * static_cast<double>(finding.count) / stepCount;
            stall.joined = stall.joined | finding.fixes.causes();
            stall.isNamed |= place == places.front();
            lines[place].hasFinding = true;
        }
    }

    std::size_t m_runCount;
    std::map<std::string, std::size_t> m_places;
    std::vector<std::vector<Duration>> m_host;
};

class SiteComparer {
public:
    SiteComparer(const Comparison& comparison, std::span<const RunSummary> before,
                 std::span<const RunSummary> after)
        : m_before(before),
          m_after(after),
          m_matches(matchLines(m_before.lines, m_after.lines)),
          m_slowerBy(comparison.wall.difference()),
          m_leastLoss(shareOf(comparison.wall.after.median, after.front().leastLoss)),
          m_lackedRanks(!comparison.before.missingRanks.empty()),
          m_lacksRanks(!comparison.after.missingRanks.empty())
    {
    }

    std::vector<SiteChange> changesOf(const FindingChange& finding) const
    {
        std::vector<SiteChange> changes;
        std::set<const Stall*> followed;
        for (const auto& [key, stall] : m_after.stalls) {
            if (key.first != finding.cause || !isNotable(stall))
                continue;
            const std::optional<std::size_t> place = m_matches[key.second];
            const Stall* old = m_before.find(finding.cause, place);
            followed.insert(old);
            SiteChange& change =
                changes.emplace_back(place ? m_before.lines[*place].site : "", m_after.lines[key.second].site,
                                     stall.title, changeOf<Duration>({m_before.lostAt(old), stall.lost}));
            if (old != nullptr)
                judgeKept(change, finding.cause, *old, stall);
            else
                judgeAppeared(change, finding, stall, key.second);
        }
        for (const auto& [key, stall] : m_before.stalls) {
            if (key.first != finding.cause || !isNotable(stall) || followed.contains(&stall))
                continue;
            const auto match = std::ranges::find(m_matches, key.second);
            const auto place = static_cast<std::size_t>(match - m_matches.begin());
            const Change<Duration> lost =
                changeOf<Duration>({stall.lost, m_after.lostAt(m_after.find(finding.cause, place))});
            const std::string& site = m_before.lines[key.second].site;
            changes.push_back(
                {site, match == m_matches.end() ? "" : m_after.lines[place].site, stall.title, lost,
                 lost.after.median > Duration{} ? SiteStatus::Kept
                 : finding.isUnknown || m_lacksRanks || namesOtherwise(m_after, finding.cause, site)
                     ? SiteStatus::Unknown
                     : SiteStatus::Gone});
        }
        std::ranges::stable_sort(changes, std::greater{}, [](const SiteChange& change) {
            return std::chrono::abs(change.lost.difference());
        });
        return changes;
    }

private:
    bool isNotable(const Stall& stall) const
    {
        return spreadOf(stall.lost).median > (stall.isNamed ? Duration{} : m_leastLoss / 2);
    }

    /// Whether that side has the cause at a sort of place that cannot be set against `site`.
    static bool namesOtherwise(const Side& side, Cause cause, std::string_view site)
    {
        const auto sortOf = [](std::string_view name) { return std::pair{name.empty(), isLine(name)}; };
        bool hasCause = false;
        for (const auto& [key, stall] : side.stalls) {
            if (key.first == cause && sortOf(side.lines[key.second].site) == sortOf(site))
                return false;
            hasCause |= key.first == cause;
        }
        return hasCause;
    }

    static void doubt(SiteChange& change, std::string_view why)
    {
        change.status = SiteStatus::Unknown;
        change.doubt = why;
    }

    static void judgeKept(SiteChange& change, Cause cause, const Stall& old, const Stall& stall)
    {
        const double before = std::ranges::max(old.counts);
        if (causesOfSites.contains(cause) && !isLine(change.after) &&
            spreadOf(stall.counts).median >= std::max(before * moreOften, before + 0.5))
            doubt(change, mayHoldAnother);
        else if (change.lost.before.median == Duration{})
            change.status = SiteStatus::Surfaced;
    }

    void judgeAppeared(SiteChange& change, const FindingChange& finding, const Stall& stall,
                       std::size_t place) const
    {
        if (m_lackedRanks)
            doubt(change, lackedRanks);
        else if (finding.isUnknown)
            doubt(change, couldNotShow);
        else if (wasLatent(change, finding.cause, stall, place))
            change.status = SiteStatus::Surfaced;
        else if (namesOtherwise(m_before, finding.cause, change.after))
            doubt(change, cannotBeMatched);
        else
            change.status = SiteStatus::New;
    }

    /// Whether it was there before: under the threshold, behind another stall, or under another cause's name.
    bool wasLatent(const SiteChange& change, Cause cause, const Stall& stall, std::size_t place) const
    {
        const Duration lost = change.lost.after.median;
        const bool isSmall = lost < shareOf(m_leastLoss, nearThreshold);
        const bool isNoSlower = m_slowerBy < lost / 2;
        const Duration host = m_after.lines[place].host;
        if (host == Duration{})
            return isSmall && isNoSlower;
        const std::optional<std::size_t> old = m_matches[place];
        if (!old)
            return false;
        const bool wasJoined = std::ranges::any_of(m_before.stalls, [&](const auto& entry) {
            return entry.first.second == *old && entry.second.joined.contains(cause) &&
                   stall.joined.contains(entry.first.first);
        });
        return wasJoined || (2 * m_before.lines[*old].host >= host && (isSmall || isNoSlower));
    }

    Side m_before;
    Side m_after;
    std::vector<std::optional<std::size_t>> m_matches;
    Duration m_slowerBy;
    Duration m_leastLoss;
    bool m_lackedRanks; ///< Before.
    bool m_lacksRanks;
};

} // namespace

std::vector<ProgramLine> programLines(const Trace& trace, const StepsPtr& steps, const std::stop_token& stop)
{
    const Catalog& catalog = trace.catalog();
    if (std::ranges::all_of(catalog.details(),
                            [](const SpanDetail& one) { return one.site == StringId::Empty; }))
        return {};
    std::vector<SpanId> spans;
    if (steps)
        spans = spansOfSteps(trace, *steps);
    else
        spans.assign(trace.spanIds().begin(), trace.spanIds().end());
    // A frame is a whole function, whose own time would hide a new wait in it.
    const SpanTable table =
        tableOf(trace, Grouping::Line, {.spans = spans, .takesPausesFromFrames = false}, stop);
    std::vector<ProgramLine> lines;
    lines.reserve(table.rows.size());
    for (const TableRow& row : table.rows)
        lines.push_back({.site = row.name, .host = row.host});
    // By number first, since a trace has many spans and few names.
    std::set<std::tuple<std::uint32_t, bool, StringId>> deeds;
    for (const SpanId id : spans) {
        const bool isKernel = trace.kind(id) == SpanKind::Kernel;
        const SpanId call = isGpuWork(trace.kind(id)) ? trace.callOf(id) : id;
        const std::uint32_t row =
            call == SpanId::None ? noIndex : table.rowOfDetail[indexOf(trace.detailId(call))];
        if (row == noIndex || trace.kind(id) == SpanKind::Memset)
            continue;
        if (trace.kind(id) == SpanKind::Copy) {
            lines[row].copies.insert(trace.detail(id).direction);
            continue;
        }
        // Whether a line that makes calls is also caught by a sample is chance.
        if (!isSample(trace.detail(id)) || table.rows[row].count == 0 ||
            2 * table.rows[row].sampled > table.rows[row].host)
            deeds.insert(
                {row, isKernel, isSample(trace.detail(id)) ? StringId::Empty : trace.detail(id).name});
    }
    for (const auto& [row, isKernel, name] : deeds)
        (isKernel ? lines[row].kernels : lines[row].calls).emplace(catalog.string(name));
    return lines;
}

void addSiteChanges(Comparison& comparison, std::span<const RunSummary> before,
                    std::span<const RunSummary> after)
{
    const SiteComparer comparer{comparison, before, after};
    for (FindingChange& finding : comparison.findings)
        finding.sites = comparer.changesOf(finding);
}

} // namespace streamscope

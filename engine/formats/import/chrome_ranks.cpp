#include "formats/import/chrome_ranks.h"

#include <fmt/format.h>

#include <cctype>

namespace streamscope::chrome {
namespace {

using Record = Ranks::Record;
using Rule = std::function<ProcessId(const Record&)>;
using Words = std::vector<std::string>;

constexpr std::size_t mostRanks = 4096;

[[noreturn]] void refuseMixedRanks()
{
    throw InputError("it holds several ranks or runs whose ids are the same, so their launches and streams "
                     "cannot be told apart; name the files that it was merged from instead");
}

/// Runs of letters and runs of digits: "[TP08] 0" is TP, 08, 0.
Words wordsOf(std::string_view label)
{
    constexpr std::size_t longestLabel = 128;
    Words words;
    int before = 0;
    for (const unsigned char c : label.substr(0, longestLabel)) {
        const int sort = std::isdigit(c) != 0 ? 1 : std::isalpha(c) != 0 ? 2 : 0;
        if (sort != 0 && sort != before)
            words.emplace_back();
        if (sort != 0)
            words.back() += static_cast<char>(c);
        before = sort;
    }
    return words;
}

/// A script puts a rank's label before or after the ids that it had.
std::ptrdiff_t sharedWords(const Words& a, const Words& b)
{
    return (std::ranges::mismatch(a, b).in1 - a.begin()) +
           (std::ranges::mismatch(a | std::views::reverse, b | std::views::reverse).in1 - a.rbegin());
}

/// A process that made calls.
struct Caller {
    ProcessId id;
    std::int64_t pid;
    std::size_t first; ///< The positions of its first and last spans.
    std::size_t last;
};

/// In the order of the file.
std::vector<Caller> callersIn(const TraceDraft& draft, const Rows& rows)
{
    struct Use {
        std::size_t first = noIndex;
        std::size_t last = 0;
        bool calls = false;
    };
    std::vector<Use> uses(draft.laneCount());
    for (std::size_t position = 0; position < draft.spanCount(); ++position) {
        const Span span = draft.span(position);
        Use& use = uses[indexOf(span.lane)];
        use = {std::min(use.first, position), position,
               use.calls || draft.detail(span.detail).kind == SpanKind::Call};
    }
    std::map<ProcessId, Caller> byId;
    for (std::uint32_t lane = 0; lane < uses.size(); ++lane) {
        if (const ProcessId id = draft.lane(LaneId{lane}).process; uses[lane].calls)
            byId.try_emplace(id, Caller{id, rows.pidOf(LaneId{lane}), noIndex, 0});
    }
    for (std::uint32_t lane = 0; lane < uses.size(); ++lane) {
        const Lane& thread = draft.lane(LaneId{lane});
        if (const auto caller = byId.find(thread.process); caller != byId.end() && !thread.isStream()) {
            caller->second.first = std::min(caller->second.first, uses[lane].first);
            caller->second.last = std::max(caller->second.last, uses[lane].last);
        }
    }
    std::vector<Caller> callers;
    std::ranges::copy(byId | std::views::values, std::back_inserter(callers));
    std::ranges::sort(callers, {}, &Caller::first);
    return callers;
}

/// For a file with the calls of one rank at most: kernels of one stream under two pids are two ranks'.
Rule ruleWithoutCalls(const TraceDraft& draft, const Rows& rows, std::span<const Caller> callers)
{
    std::vector<bool> isSeen(draft.laneCount());
    std::map<std::pair<DeviceId, std::int64_t>, std::int64_t> pidOfStream;
    for (std::size_t position = 0; position < draft.spanCount(); ++position) {
        const Span span = draft.span(position);
        const Lane& lane = draft.lane(span.lane);
        if (isSeen[indexOf(span.lane)] || draft.detail(span.detail).kind != SpanKind::Kernel ||
            lane.process != ProcessId::Unknown)
            continue;
        isSeen[indexOf(span.lane)] = true;
        const std::int64_t pid = rows.pidOf(span.lane);
        const std::int64_t first = pidOfStream.try_emplace({lane.device, lane.number}, pid).first->second;
        if (first == pid)
            continue;
        const auto owner = callers.empty() ? static_cast<ProcessId>(first) : callers.front().id;
        return [&rows, first, owner](const Record& record) {
            return rows.pidOf(record.stream) == first ? owner
                                                      : static_cast<ProcessId>(rows.pidOf(record.stream));
        };
    }
    return {};
}

/// Scripts merge in many ways, so each way gives a rule for whose a record is, and the calls judge the rules.
class Attribution {
public:
    Attribution(const TraceDraft& draft, const Rows& rows, std::vector<Caller> callers)
        : m_draft(draft), m_rows(rows), m_callers(std::move(callers))
    {
        for (std::size_t position = 0; position < draft.spanCount(); ++position) {
            const Span span = draft.span(position);
            const SpanDetail& detail = draft.detail(span.detail);
            const ProcessId process = draft.lane(span.lane).process;
            if (detail.kind == SpanKind::Call && span.correlation != Correlation::None)
                m_calls.push_back({span.correlation, process, static_cast<std::uint32_t>(position)});
            else if (isGpuWork(detail.kind) && process == ProcessId::Unknown)
                m_work.push_back(static_cast<std::uint32_t>(position));
        }
        std::ranges::sort(m_calls);
        std::map<std::pair<std::int64_t, DeviceId>, std::size_t> gpus;
        for (std::uint32_t index = 0; index < draft.laneCount(); ++index) {
            const Lane& lane = draft.lane(LaneId{index});
            const std::pair gpu{rows.pidOf(LaneId{index}), lane.device};
            const bool isNew = lane.isStream() && gpus.try_emplace(gpu, gpus.size()).second;
            if (isNew)
                m_gpuPids.push_back(gpu.first);
            m_gpuOfLane.push_back(lane.isStream() ? gpus[gpu] : 0);
        }
        // A rank has a row for its overhead too.
        if (m_callers.size() > mostRanks || m_gpuPids.size() > 2 * mostRanks)
            throw InputError(fmt::format("it holds more than {} ranks, the limit for one file", mostRanks));
    }

    /// The rules refer to this object.
    Rule bestRule() const
    {
        Rule best;
        std::size_t leastFaults = std::numeric_limits<std::size_t>::max();
        const auto consider = [&](const Rule& rule) {
            if (const std::size_t faults = leastFaults == 0 ? 0 : faultsOf(rule); faults < leastFaults)
                std::tie(best, leastFaults) = std::tie(rule, faults);
        };
        // Work launched before the profiler started can have a correlation that another rank's call has.
        const auto isCredible = [&] { return leastFaults <= m_work.size() / 10; };
        const auto interleave = [](const Caller& a, const Caller& b) { return a.last > b.first; };
        if (std::ranges::adjacent_find(m_callers, interleave) == m_callers.end()) {
            for (const Side side : {Side::Before, Side::After, Side::Nearer})
                consider([this, side](const Record& record) { return byPlace(record, side); });
        }
        consider(byGpu(ownersByLabel()));
        if (!isCredible())
            consider(byGpu(ownersByTiming()));
        if (const Rule rule = std::bind_front(&Attribution::byCorrelation, this);
            !isCredible() && faultsOf(rule) == 0)
            return rule;
        if (!isCredible())
            refuseMixedRanks();
        return best;
    }

private:
    struct Call {
        Correlation correlation;
        ProcessId process;
        std::uint32_t position;

        friend auto operator<=>(const Call&, const Call&) = default;
    };
    /// Which rank a record between two ranks' host spans goes to.
    enum class Side : std::uint8_t { Before, After, Nearer };

    std::span<const Call> callsWith(Correlation correlation) const
    {
        return std::ranges::equal_range(m_calls, correlation, {}, &Call::correlation);
    }

    static const Call* callIn(std::span<const Call> calls, ProcessId process)
    {
        const auto call = std::ranges::lower_bound(calls, process, {}, &Call::process);
        return call != calls.end() && call->process == process ? &*call : nullptr;
    }

    /// Counts the work that a rule keeps from its call, and the kernels that it gives to a used launch.
    std::size_t faultsOf(const Rule& rule) const
    {
        std::vector<bool> isUsed(m_calls.size());
        std::size_t faults = 0;
        for (const std::uint32_t position : m_work) {
            const Span work = m_draft.span(position);
            const ProcessId owner = rule({work.lane, position, work.correlation});
            const std::span<const Call> calls = callsWith(work.correlation);
            const Call* const call = callIn(calls, owner);
            if (call == nullptr) {
                faults += !calls.empty() || owner == ProcessId::Unknown ? 1 : 0;
                continue;
            }
            const SpanDetail& issuer = m_draft.detail(m_draft.span(call->position).detail);
            if (isUsed[call - m_calls.data()] && m_draft.detail(work.detail).graph == 0 &&
                callRoleOf(m_draft.name(issuer.name)) != CallRole::GraphLaunch)
                ++faults;
            isUsed[call - m_calls.data()] = true;
        }
        return faults;
    }

    /// Most scripts append one rank's events to another's.
    ProcessId byPlace(const Record& record, Side side) const
    {
        const auto after = std::ranges::lower_bound(m_callers, record.position, {}, &Caller::first);
        if (after == m_callers.begin())
            return after->id;
        const auto before = after - 1;
        if (after == m_callers.end() || record.position <= before->last || side == Side::Before)
            return before->id;
        const auto distance = [&](const Caller& caller) {
            const Call* const call = callIn(callsWith(record.correlation), caller.id);
            return call == nullptr ? std::int64_t{noIndex}
                                   : std::abs(call->position - static_cast<std::int64_t>(record.position));
        };
        return side == Side::After || distance(*after) < distance(*before) ? after->id : before->id;
    }

    ProcessId byCorrelation(const Record& record) const
    {
        const std::span<const Call> calls = callsWith(record.correlation);
        return calls.empty() ? m_callers.front().id : calls.front().process;
    }

    Rule byGpu(std::vector<ProcessId> owners) const
    {
        return [this, owners = std::move(owners)](const Record& record) {
            return owners[m_gpuOfLane[indexOf(record.stream)]];
        };
    }

    /// A GPU's row has its rank's pid, or else a label or name that is more like that rank's than any other.
    std::vector<ProcessId> ownersByLabel() const
    {
        std::vector<Words> labels;
        labels.reserve(m_callers.size());
        for (const Caller& caller : m_callers)
            labels.push_back(wordsOf(m_rows.labelOrName(caller.pid)));
        std::vector<ProcessId> owners;
        for (const std::int64_t pid : m_gpuPids) {
            const Words label = wordsOf(m_rows.labelOrName(pid));
            ProcessId& owner = owners.emplace_back();
            std::ptrdiff_t best = 0;
            for (std::size_t index = 0; index < m_callers.size(); ++index) {
                const std::ptrdiff_t likeness =
                    m_callers[index].pid == pid ? std::ptrdiff_t{noIndex} : sharedWords(label, labels[index]);
                if (likeness >= best)
                    owner = likeness > best ? m_callers[index].id : ProcessId::Unknown;
                best = std::max(best, likeness);
            }
        }
        return owners;
    }

    /// Work starts after its call, and some of it soon after.
    std::vector<ProcessId> ownersByTiming() const
    {
        struct Fit {
            std::size_t launches = 0;
            Duration leastDelay = Duration::max();
        };
        std::vector<std::map<ProcessId, Fit>> fits(m_gpuPids.size());
        for (const std::uint32_t position : m_work) {
            const Span work = m_draft.span(position);
            for (const Call& call : callsWith(work.correlation) | std::views::take(mostRanks)) {
                const Duration delay = work.time.start - m_draft.span(call.position).time.start;
                if (delay >= Duration{}) {
                    Fit& fit = fits[m_gpuOfLane[indexOf(work.lane)]][call.process];
                    fit = {fit.launches + 1, std::min(fit.leastDelay, delay)};
                }
            }
        }
        std::vector<std::pair<std::size_t, std::size_t>> order; // GPUs with fewer candidates choose first.
        for (std::size_t gpu = 0; gpu < fits.size(); ++gpu) {
            std::size_t most = 0;
            for (const auto& [process, fit] : fits[gpu])
                most = std::max(most, fit.launches);
            std::erase_if(fits[gpu],
                          [most](const auto& fit) { return fit.second.launches < most - most / 50; });
            order.emplace_back(fits[gpu].size(), gpu);
        }
        std::ranges::sort(order);
        std::vector<ProcessId> owners(fits.size(), m_callers.front().id);
        std::set<ProcessId> taken;
        const auto preference = [&taken](const auto& fit) {
            return std::pair{taken.contains(fit.first), fit.second.leastDelay};
        };
        for (const auto& [candidates, gpu] : order) {
            if (candidates > 0)
                taken.insert(owners[gpu] = std::ranges::min_element(fits[gpu], {}, preference)->first);
        }
        return owners;
    }

    const TraceDraft& m_draft;
    const Rows& m_rows;
    std::vector<Caller> m_callers;
    std::vector<Call> m_calls;
    std::vector<std::uint32_t> m_work;
    /// A GPU here is a pid and a device number as the file has them, which several ranks may share.
    std::vector<std::int64_t> m_gpuPids;
    std::vector<std::size_t> m_gpuOfLane;
};

} // namespace

Ranks::Ranks(TraceDraft& draft, const Rows& rows, bool isOwnExport) : m_draft(draft)
{
    if (isOwnExport)
        return;
    const std::vector<Caller> callers = callersIn(draft, rows);
    m_callerCount = callers.size();
    if (callers.size() > 1) {
        const auto attribution = std::make_shared<const Attribution>(draft, rows, callers);
        m_rule = [attribution, rule = attribution->bestRule()](const Record& record) { return rule(record); };
    } else {
        m_rule = ruleWithoutCalls(draft, rows, callers);
    }
    if (!m_rule)
        return;
    for (std::uint32_t lane = 0; lane < draft.laneCount(); ++lane) {
        if (draft.lane(LaneId{lane}).isStream())
            m_reserved.insert(draft.lane(LaneId{lane}).device);
    }
    std::size_t position = 0;
    draft.revise([&](Span& span) {
        SpanDetail detail = draft.detail(span.detail);
        if (isGpuWork(detail.kind)) {
            span.lane = streamOf({span.lane, position, span.correlation});
        } else if (detail.stream != LaneId::None) {
            detail.stream = streamIn(draft.lane(span.lane).process, detail.stream);
            span.detail = draft.intern(detail);
        }
        ++position;
        return true;
    });
}

LaneId Ranks::streamIn(ProcessId process, LaneId stream)
{
    if (!m_rule || m_draft.lane(stream).process != ProcessId::Unknown)
        return stream;
    const auto [entry, added] = m_streams.try_emplace({process, stream});
    if (added) {
        Lane lane = m_draft.lane(stream);
        lane.process = process;
        lane.device = gpuOf(process, lane.device);
        entry->second = m_draft.addLane(lane);
    }
    return entry->second;
}

DeviceId Ranks::gpuOf(ProcessId process, DeviceId device)
{
    if (!m_rule)
        return device;
    const auto [entry, added] = m_gpus.try_emplace({process, device}, device);
    if (added && !m_taken.insert(device).second) {
        while (m_reserved.contains(DeviceId{m_spare}) || !m_taken.insert(DeviceId{m_spare}).second)
            ++m_spare;
        entry->second = DeviceId{m_spare};
    }
    return entry->second;
}

void Ranks::describeGpus()
{
    std::vector<DeviceInfo>& devices = m_draft.info().devices;
    std::vector<DeviceInfo> described;
    for (const auto& [old, gpu] : m_gpus) {
        if (const auto listed = std::ranges::find(devices, old.second, &DeviceInfo::id);
            listed != devices.end())
            described.emplace_back(*listed).id = gpu;
    }
    std::ranges::sort(described, {}, &DeviceInfo::id);
    // The draft keeps the first entry for each number.
    devices.insert(devices.begin(), described.begin(), described.end());
}

void refuseRanksUnderOneId(const Trace& trace)
{
    // Of several calls with one correlation, the first gets the kernels of all.
    std::array<std::size_t, 3> launchesByKernels{};
    for (const SpanId id : trace.spanIds()) {
        if (trace.kind(id) == SpanKind::Call && trace.role(id) == CallRole::Launch)
            ++launchesByKernels.at(std::min<std::size_t>(trace.workOf(id).size(), 2));
    }
    const auto [none, one, several] = launchesByKernels;
    if (several > one / 4 && none >= several)
        refuseMixedRanks();
}

} // namespace streamscope::chrome

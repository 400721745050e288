#include "document/run.h"

#include "base/stopping.h"
#include "document/qt_text.h"
#include "formats/shown_paths.h"
#include "trace/labels.h"
#include "trace/stacks.h"
#include "trace/swap_periods.h"

#include <QHash>

#include <future>

namespace streamscope {
namespace {

Provenance provenanceOf(Source source, Arrival arrival)
{
    if (source == Source::Gpu)
        return arrival == Arrival::Watched ? Provenance::Measured : Provenance::RecordedEarlier;
    return source == Source::Model ? Provenance::Predicted : Provenance::Imported;
}

/// For each of a GPU's streams, its kernels' times cut to `range`.
std::vector<std::vector<Interval>> kernelsWithin(const Trace& trace, DeviceId device, Interval range)
{
    std::vector<std::vector<Interval>> streams;
    const auto lanes = trace.catalog().lanes();
    for (std::size_t index = 0; index < lanes.size(); ++index) {
        if (!lanes[index].isStream() || lanes[index].device != device)
            continue;
        std::vector<Interval>& kernels = streams.emplace_back();
        for (const Row& row : trace.rows(static_cast<LaneId>(index))) {
            for (const SpanId id : trace.spansIn(row, range)) {
                if (trace.kind(id) == SpanKind::Kernel)
                    kernels.push_back(
                        {std::max(trace.start(id), range.start), std::min(trace.end(id), range.end)});
            }
        }
    }
    return streams;
}

std::vector<Level> recountKernels(const Trace& trace, DeviceId device, Interval range)
{
    std::vector<Interval> all;
    for (const std::vector<Interval>& kernels : kernelsWithin(trace, device, range))
        all.insert(all.end(), kernels.begin(), kernels.end());
    return depthOf(all);
}

std::vector<Level> recountOverlap(const Trace& trace, DeviceId device, Interval range)
{
    std::vector<Interval> busy;
    for (const std::vector<Interval>& kernels : kernelsWithin(trace, device, range)) {
        const Coverage stream{kernels};
        busy.insert(busy.end(), stream.intervals().begin(), stream.intervals().end());
    }
    return depthOf(Coverage{depthOf(busy), 2}.intervals());
}

/// "step(), train.py:35", after its activity if it has one.
std::string sampleLabel(const Catalog& catalog, const SpanDetail& sample)
{
    const HostActivity activity = stackOf(catalog, sample).activity;
    const std::string line = shortSite(catalog.string(sample.site));
    return activity == HostActivity::Unknown ? line : std::string{nameOf(activity)} + " in " + line;
}

} // namespace

Run::Run(TracePtr trace, Arrival arrival, std::optional<Time> origin, const std::stop_token& stop,
         StepsPtr steps)
    : m_trace(std::move(trace)), m_provenance(provenanceOf(info().source, arrival))
{
    throwIfStopped(stop);
    // The parts read only the trace. A small one is not worth a thread, and a huge one needs the memory.
    const bool isShared = m_trace->spanCount() > 10'000 && m_trace->spanCount() < 20'000'000;
    const std::launch policy = isShared ? std::launch::async : std::launch::deferred;
    std::future<void> profiles = std::async(policy, [&] { profileGpus(stop); });

    const Time first = m_trace->extent().start;
    const bool countsFromZero = isLabRun() && m_trace->evictedSpans() == 0 && !m_trace->outcome().window;
    m_origin = m_ownOrigin = origin.value_or(countsFromZero ? std::min(first, Time{}) : first);
    for (const std::string& caveat : caveatsOf(*m_trace))
        m_caveats << printable(caveat);
    nameDetails();
    summarizeRows(stop);
    surveySpans();
    if (isRunning() && !isLabRun())
        findIssuedWork();
    if (isLabRun() || m_trace->outcome().window)
        keepPace(std::move(steps), stop);
    profiles.get();
}

RunPtr Run::movedTo(Time origin) const
{
    std::unique_ptr<Run> moved{new Run{*this}};
    moved->m_origin = origin;
    return moved;
}

PacePtr Run::pace(Taken taken) const
{
    const std::scoped_lock lock{m_shared->mutex};
    return m_shared->paces.at(indexOf(taken));
}

PacePtr Run::findPace(const std::stop_token& stop) const
{
    if (!pace())
        keepPace(findSteps(*m_trace, stop), stop);
    return pace();
}

StepsPtr Run::steps() const
{
    const PacePtr steady = pace();
    return steady ? steady->steps() : nullptr;
}

void Run::keepPace(StepsPtr steps, const std::stop_token& stop) const
{
    const PacePtr whole = paceOf(*m_trace, nullptr, stop);
    const PacePtr steady = steps ? paceOf(*m_trace, std::move(steps), stop) : whole;
    // Two threads may have been at it. Neither waits for the other, which it could not be stopped from.
    const std::scoped_lock lock{m_shared->mutex};
    if (!m_shared->paces.front())
        m_shared->paces = {steady, whole};
}

void Run::summarizeRows(const std::stop_token& stop)
{
    m_shared->rows.resize(m_trace->catalog().lanes().size());
    for (std::size_t lane = 0; lane < m_shared->rows.size(); ++lane) {
        for (const Row& row : m_trace->rows(static_cast<LaneId>(lane))) {
            throwIfStopped(stop);
            m_shared->rows[lane].emplace_back(*m_trace, row);
        }
    }
}

void Run::surveySpans()
{
    for (const SpanId id : m_trace->spanIds()) {
        if (m_trace->kind(id) == SpanKind::Overhead && isSwapPeriod(*m_trace, id))
            continue;
        m_kinds.at(indexOf(m_trace->kind(id))) |= !isSample(m_trace->detail(id));
        m_hasApproximateSpans |= m_trace->certainty(id) != Certainty::Exact;
        if (m_trace->isBlocked(id))
            (isFinalWait(id) ? m_hasFinalWaits : m_hasBlockedCalls) = true;
    }
}

void Run::findIssuedWork()
{
    // A stream runs in order, so a call before the last reported one has lost its work and awaits none.
    const Trace& trace = *m_trace;
    std::vector<Time> lastReportedCall(m_shared->rows.size(), Time::min());
    std::vector<Time> lastEnd(m_shared->rows.size(), Time::min());
    std::vector<SpanId> unanswered;
    for (const SpanId id : trace.spanIds()) {
        const CallRole role = trace.role(id);
        if (isGpuWork(trace.kind(id))) {
            const std::size_t stream = indexOf(trace.laneId(id));
            const SpanId call = trace.callOf(id);
            lastEnd[stream] = std::max(lastEnd[stream], trace.end(id));
            if (call != SpanId::None)
                lastReportedCall[stream] = std::max(lastReportedCall[stream], trace.start(call));
        } else if (role >= CallRole::Launch && role <= CallRole::Memset &&
                   trace.detail(id).stream != LaneId::None && trace.workOf(id).empty()) {
            unanswered.push_back(id);
        }
    }
    for (const SpanId call : unanswered) {
        const LaneId stream = trace.detail(call).stream;
        if (trace.start(call) < lastReportedCall[indexOf(stream)])
            continue;
        IssuedWork& work = m_issued.try_emplace(stream, IssuedWork{0, Time::max()}).first->second;
        ++work.count;
        work.since = std::min(work.since, std::max(trace.start(call), lastEnd[indexOf(stream)]));
    }
}

void Run::nameDetails()
{
    const Catalog& catalog = m_trace->catalog();
    std::map<std::tuple<StringId, SpanKind, CopyDirection, StringId>, LabelId> byName;
    QHash<QString, LabelId> byText;
    m_labelOfDetail.reserve(catalog.details().size());
    for (const SpanDetail& detail : catalog.details()) {
        const StringId line = isSample(detail) ? detail.site : StringId::Empty;
        const auto [entry, isNew] = byName.try_emplace({detail.name, detail.kind, detail.direction, line});
        if (isNew) {
            const QString text = printable(
                isSample(detail) ? sampleLabel(catalog, detail)
                                 : spanLabel(catalog, static_cast<DetailId>(m_labelOfDetail.size())));
            if (!byText.contains(text)) {
                byText.insert(text, static_cast<LabelId>(m_labels.size()));
                m_labels.push_back(text);
            }
            entry->second = byText.value(text);
        }
        m_labelOfDetail.push_back(entry->second);
    }
    m_parts = budgetPartsOf(catalog);
    m_hasCommunication = std::ranges::count(m_parts, BudgetPart::Communication) > 0;
}

void Run::profileGpus(const std::stop_token& stop)
{
    const Trace* trace = m_trace.get();
    std::map<DeviceId, KernelActivity> activity = kernelActivity(*trace, stop);
    m_statistics = statisticsOf(*trace, activity, stop);
    for (auto& [device, kernels] : activity) {
        m_shared->gpus[device].kernelsRunning =
            LevelProfile{std::move(kernels.running), [trace, gpu = device](Interval range) {
                             return recountKernels(*trace, gpu, range);
                         }};
        m_shared->gpus[device].streamsOverlapping = LevelProfile{
            depthOf(kernels.streamsOverlapping.intervals(), stop),
            [trace, gpu = device](Interval range) { return recountOverlap(*trace, gpu, range); }};
    }
    const auto profileOf = [trace](std::vector<Level> levels) {
        if (levels.empty())
            return LevelProfile{};
        levels.push_back({std::max(levels.back().time, trace->extent().end), 0});
        return LevelProfile{std::move(levels)};
    };
    for (auto& [device, levels] : memoryLevelsOf(*trace)) {
        m_shared->gpus[device].memory = profileOf(std::move(levels.inUse));
        m_shared->gpus[device].memoryHeld = profileOf(std::move(levels.held));
    }
    m_memory = memoryPeakOf(*trace).value_or(MemoryPeak{});
}

QString Run::gpuName() const
{
    // A trace may describe every GPU of its machine, so count those that it used.
    std::map<std::string, int> used;
    for (const DeviceInfo& device : info().devices) {
        if (!device.name.empty() && (m_shared->gpus.contains(device.id) || m_shared->gpus.empty()))
            ++used[device.name];
    }
    QStringList names;
    for (const auto& [name, count] : used)
        names << (count > 1 && !m_shared->gpus.empty() ? QString::number(count) + " × " : QString{}) +
                     printable(name);
    return names.isEmpty() ? "GPU not named" : names.join(", ");
}

int Run::rowOf(SpanId span) const
{
    const auto rows = m_trace->rows(m_trace->laneId(span));
    const auto holder = std::ranges::find_if(rows, [&](const Row& row) {
        const auto near = m_trace->spansIn(row, {m_trace->start(span), m_trace->start(span)});
        return std::ranges::find(near, span) != near.end();
    });
    return static_cast<int>(holder - rows.begin());
}

} // namespace streamscope

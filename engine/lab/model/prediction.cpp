#include "lab/model/prediction.h"

#include "workload/workload_file.h"

#include <fmt/format.h>

#include <utility>

namespace streamscope {
namespace {

/// No sum of a stretch's times can overflow from here.
constexpr Time latestStart{std::chrono::years{10}};

} // namespace

Predictor::Predictor(const Workload& workload, const DeviceProfile& profile, TraceSink& sink)
    : m_plan(workload),
      m_profile(profile),
      m_sink(sink),
      m_writer(m_plan.knobs(), profile, sink.catalog()),
      m_steps(m_plan.workload(), profile, m_writer)
{
    for (int thread = 0; thread < m_plan.knobs().threadCount(); ++thread)
        m_cursors.push_back(m_plan.cursor(thread));
}

bool Predictor::writeGraphs()
{
    std::vector<std::vector<const Step*>> nodes(m_plan.knobs().streams);
    for (Plan::Cursor& cursor : m_cursors) {
        while (const std::optional<Operation> operation = cursor.next()) {
            if (givesGpuWork(operation->step->kind))
                nodes[operation->stream].push_back(operation->step);
        }
    }
    for (StreamIndex stream = 0; stream < m_plan.knobs().streams; ++stream) {
        m_writer.setThread(m_plan.knobs().threadOf(stream));
        m_steps.launchGraph(nodes[stream], stream);
    }
    return true;
}

std::size_t Predictor::write(Operation operation)
{
    if (!operation.launchesGraph()) {
        m_steps.issue(*operation.step, operation.stream);
        return 1;
    }
    const auto nodes = m_plan.graphNodes(operation.stream);
    if (m_plan.knobs().launch == LaunchMode::GraphKept)
        m_steps.launchGraph(nodes, operation.stream);
    else
        m_steps.launchNewGraph(nodes, operation.stream);
    return nodes.size();
}

bool Predictor::writeOperations(std::size_t mostCalls)
{
    // Operations count too, because some make no call, and a graph's nodes make one between them.
    for (std::size_t operations = 0; m_writer.commandCount() < mostCalls && operations < 4 * mostCalls;) {
        const std::size_t before = operations;
        for (int thread = 0; thread < std::ssize(m_cursors); ++thread) {
            if (const std::optional<Operation> operation = m_cursors[thread].next()) {
                m_writer.setThread(thread);
                operations += write(*operation);
            }
        }
        if (operations == before)
            return true;
    }
    return false;
}

void Predictor::addSpans(const LabelledProgram& written, const Schedule& times, Stretch& stretch)
{
    // A live view replaces a running span by its correlation, so every span gets one.
    const auto nextCorrelation = [this] {
        return Correlation{m_lastCorrelation = m_lastCorrelation % noIndex + 1};
    };
    std::vector<Correlation> ofWork(written.workSpans.size());
    stretch.spans.reserve(written.hostSpans.size() + written.workSpans.size());
    for (const LabelledProgram::HostSpan& span : written.hostSpans) {
        const HostCommand& command = written.program.commands[span.last];
        stretch.spans.push_back({{times.commands[span.first].start, times.commands[span.last].end},
                                 written.threadLanes[command.thread],
                                 span.detail,
                                 nextCorrelation()});
        if (m_sink.catalog().detail(span.detail).kind == SpanKind::Call)
            std::fill_n(ofWork.begin() + command.firstWork, command.workCount,
                        stretch.spans.back().correlation);
    }
    for (WorkIndex index = 0; index < ofWork.size(); ++index) {
        stretch.spans.push_back({times.work[index], written.workSpans[index].lane,
                                 written.workSpans[index].detail,
                                 ofWork[index] == Correlation::None ? nextCorrelation() : ofWork[index]});
    }
    std::ranges::stable_sort(stretch.spans, {}, [](const Span& span) { return span.time.start; });

    const auto addTimed = [&]<typename Record>(const std::vector<std::pair<CommandIndex, Record>>& notes,
                                               std::vector<Record>& records) {
        for (const auto& [command, record] : notes)
            records.emplace_back(record).time = times.commands[command].end;
        std::ranges::stable_sort(records, {}, &Record::time);
    };
    addTimed(written.memory, stretch.memory);
    addTimed(written.pools, stretch.pools);
}

Stretch Predictor::next(std::size_t mostCalls)
{
    if (m_now > latestStart)
        throw InputError("the pass would take more than ten years; give it fewer iterations");
    Stretch stretch{.endsPass = m_plan.knobs().launch == LaunchMode::Graph ? writeGraphs()
                                                                           : writeOperations(mostCalls)};
    m_writer.joinThreads();
    m_steps.synchronize(SyncScope::Device, 0);
    m_writer.waitForPool();
    if (!stretch.endsPass) {
        m_sink.warn(
            fmt::format("The model predicts a pass this long in stretches of {} calls, and ends each with a "
                        "cudaDeviceSynchronize that the workload does not have.",
                        mostCalls));
    }

    const LabelledProgram written = m_writer.take();
    const Schedule times = schedule(written.program, m_now);
    if (m_now == Time{} && m_steps.standingMemory() > Bytes{})
        stretch.memory.push_back({.change = m_steps.standingMemory()});
    addSpans(written, times, stretch);
    m_now = stretch.end = times.end + std::max(m_profile.cost(Cost::Closing), Duration{1});
    return stretch;
}

TraceInfo describePrediction(const Workload& workload, const DeviceProfile& profile)
{
    TraceInfo info = describeRun(workload);
    info.source = Source::Model;
    info.timing = Timing::Predicted;
    info.devices = {profile.device};
    info.driverVersion = profile.driverVersion;
    info.toolkitVersion = profile.toolkitVersion;
    return info;
}

} // namespace streamscope

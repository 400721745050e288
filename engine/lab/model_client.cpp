#include "lab/model_client.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Every pass of the model is the same, so more of them a second would show nothing.
constexpr Duration shortestRepeat = 100ms;
constexpr Duration tick = 10ms;
/// Few enough that predicting the next stretch does not show as a stall.
constexpr std::size_t callsInEndlessStretch = 50'000;

} // namespace

ModelClient::ModelClient(RequestId id, RunRequest request, const LabListener& listener)
    : m_id(id),
      m_request(std::move(request)),
      m_listener(listener),
      m_profile(loadProfile(m_request.profile)),
      m_isEndless(!m_request.workload.knobs.iterations),
      m_isPaced(m_request.watched || m_request.repeat || m_isEndless)
{
    beginPass();
}

void ModelClient::beginPass()
{
    TraceInfo info = describePrediction(m_request.workload, m_profile);
    info.request = m_id;
    info.pass = m_passesBegun++;
    m_pass = std::make_unique<Pass>();
    m_pass->builder.setInfo(info);
    m_pass->predictor.emplace(m_request.workload, m_profile, m_pass->builder);
    nextStretch();
    m_pass->origin = monotonicNow();
    m_nextPassAt = m_pass->origin + shortestRepeat;
}

void ModelClient::nextStretch()
{
    m_pass->stretch = m_pass->predictor->next(m_isEndless ? callsInEndlessStretch : callsInStretch);
    m_pass->spansOut = m_pass->memoryOut = m_pass->poolsOut = 0;
}

void ModelClient::releaseUntil(Time now)
{
    Pass& pass = *m_pass;
    std::erase_if(pass.running, [&](const Span& span) {
        if (span.time.end <= now)
            pass.builder.add(span);
        return span.time.end <= now;
    });
    const std::vector<Span>& spans = pass.stretch.spans;
    for (; pass.spansOut < spans.size() && spans[pass.spansOut].time.start <= now; ++pass.spansOut) {
        Span span = spans[pass.spansOut];
        if (span.time.end > now) {
            pass.running.push_back(span);
            span.time.end = now;
            span.certainty = Certainty::Running;
        }
        pass.builder.add(span);
    }
    const auto release = [&](const auto& records, std::size_t& out) {
        for (; out < records.size() && records[out].time <= now; ++out)
            pass.builder.add(records[out]);
    };
    release(pass.stretch.memory, pass.memoryOut);
    release(pass.stretch.pools, pass.poolsOut);
    pass.builder.advance(now);
    pass.reached = now;
    m_view.noteChange();
}

void ModelClient::endPass(Ending ending)
{
    for (Span span : m_pass->running) {
        span.time.end = m_pass->reached;
        m_pass->builder.add(span);
    }
    m_pass->builder.end({ending, Interval{Time{}, m_pass->reached}});
    m_pass->predictor.reset();
    const TracePtr trace = std::move(m_pass->builder).finish();
    m_pass.reset();
    m_listener.onTrace(trace);
}

/// Returns whether there is more to do at once.
bool ModelClient::advance()
{
    if (!m_pass && monotonicNow() >= m_nextPassAt)
        beginPass();
    if (!m_pass)
        return false;
    const Time end = m_pass->stretch.end;
    releaseUntil(m_isPaced ? std::min(end, Time{monotonicNow() - m_pass->origin}) : end);
    const bool isThrough = m_pass->reached == end;
    if (isThrough && m_pass->stretch.endsPass) {
        endPass(Ending::Complete);
        return true;
    }
    if (const TracePtr trace =
            m_view.snapshotIfDue(m_request.watched ? &m_pass->builder : nullptr, m_isEndless))
        m_listener.onTrace(trace);
    if (isThrough)
        nextStretch();
    return isThrough;
}

bool ModelClient::pump(const Doorbell& doorbell)
{
    try {
        if (!advance()) {
            std::array watches{Watch{doorbell.descriptor()}};
            waitFor(watches, tick);
        }
    } catch (const InputError& error) {
        m_pass->builder.warn(error.what());
        endPass(Ending::Failed);
        m_listener.onEnd({.request = m_id, .failure = error.what(), .badInput = true});
        return false;
    }
    if (m_pass || m_request.repeat)
        return true;
    m_listener.onEnd({m_id});
    return false;
}

void ModelClient::stop()
{
    if (m_pass)
        endPass(Ending::Stopped);
    m_listener.onEnd({m_id});
}

} // namespace streamscope

#pragma once

#include "base/quantities.h"
#include "explain/call_context.h"
#include "explain/findings.h"
#include "explain/snippet_evidence.h"

#include <fmt/format.h>

namespace streamscope {

/// Writes one finding's text, about the wait that cost the most.
class Describer {
public:
    Describer(Finding& finding, const CauseTally& tally, const Recording& recording)
        : m_finding(finding), m_tally(tally), m_recording(recording), m_trace(*recording.trace)
    {
        if (tally.longest.empty())
            return;
        const Node node = tally.longest.front().node;
        m_command = node.isWork ? recording.work[node.index].command : node.index;
        m_work = node.isWork ? node.index : recording.longestAwaitedBy(node.index);
        m_context = contextOf(recording, m_command);
        if (recording.calls[m_command].span != SpanId::None)
            m_call = m_trace.name(recording.calls[m_command].span);
    }

    void run();

private:
    void hostSync();
    void deviceFree();
    void hostAlloc();
    void poolRelease();
    void pageableCopy();
    void defaultStream();
    void eventWait();
    void hostCallback();
    void lazyLoading();
    void launchBlocking();
    void launchBound();
    void launchQueueFull();
    void hardwareQueue();
    void copyEngine();
    void gpuFull();
    void blockingCall();
    void hostBusy();
    void adviseOnThrust();
    void adviseOnValueRead();
    void adviseOnCopies(Evidence direction);
    void mentionJoinedWait();
    void addAssumptions();

    std::string callInContext() const { return m_context.placeOf(m_call); }
    /// "20 times, for 19.8 ms in all".
    std::string howOften() const
    {
        return m_tally.count == 1
                   ? fmt::format("once, for {}", formatDuration(m_tally.total))
                   : fmt::format("{} times, for {} in all", m_tally.count, formatDuration(m_tally.total));
    }
    std::string longestWait() const
    {
        if (m_work == noIndex || m_recording.work[m_work].command == m_command)
            return {};
        return fmt::format(" The longest wait was for {}.", workLabel(m_recording, m_work));
    }
    std::string holder() const
    {
        const WorkIndex heldBy = m_work == noIndex ? noIndex : m_recording.work[m_work].heldBy;
        return heldBy == noIndex ? "other work" : workLabel(m_recording, heldBy);
    }
    std::string subject() const { return m_work == noIndex ? "work" : workLabel(m_recording, m_work); }
    bool isIn(std::string_view operation) const { return contains(m_context.operation, operation); }
    bool isInAnyOf(std::initializer_list<std::string_view> operations) const
    {
        return std::ranges::find(operations, m_context.operation) != operations.end();
    }
    bool readsValue() const
    {
        return isInAnyOf({"aten::item", "aten::is_nonzero", "aten::_local_scalar_dense"}) ||
               (m_context.readsValue && !isIn("aten::"));
    }
    /// The words suit any language. Code comes only from the table, for this library and this evidence.
    void advise(std::string advice, Evidence evidence = Evidence::None)
    {
        m_finding.advice = std::move(advice);
        m_finding.fix = snippetFor(m_finding.cause, m_library, evidence);
    }

    Finding& m_finding;
    const CauseTally& m_tally;
    const Recording& m_recording;
    const Trace& m_trace;
    Library m_library = Library::Unknown;
    CommandIndex m_command = noIndex;
    WorkIndex m_work = noIndex; ///< The work that waited, or that the call waited for.
    std::string m_call = "a call";
    CallContext m_context;
};

} // namespace streamscope

#include "explain/describer.h"

namespace streamscope {

using namespace std::chrono_literals;

void Describer::run()
{
    constexpr auto describers = std::to_array<void (Describer::*)()>(
        {&Describer::hostSync, &Describer::deviceFree, &Describer::hostAlloc, &Describer::poolRelease,
         &Describer::pageableCopy, &Describer::defaultStream, &Describer::eventWait, &Describer::hostCallback,
         &Describer::lazyLoading, &Describer::launchBlocking, &Describer::launchBound,
         &Describer::launchQueueFull, &Describer::hardwareQueue, &Describer::copyEngine, &Describer::gpuFull,
         &Describer::blockingCall, &Describer::hostBusy});
    static_assert(describers.size() == causeCount);
    m_library = libraryOf(m_recording, isIn("aten::") ? noIndex : m_work);
    (this->*describers[indexOf(m_finding.cause)])();
    if (m_tally.total == 0ns)
        m_finding.summary =
            fmt::format("Nothing waited for this in the recording, because another cause kept the work "
                        "in turn already. Once that is fixed, this will, in {}.",
                        counted(m_tally.count, "place"));
    mentionJoinedWait();
    m_finding.site = m_context.site;
    addAssumptions();
}

void Describer::mentionJoinedWait()
{
    if (m_command == noIndex || m_recording.calls[m_command].followsScratchFree)
        return;
    const auto joined = std::ranges::find_if(m_recording.calls, [this](const RecordedCall& call) {
        return call.blame == m_finding.cause && call.cause && call.cause != call.blame &&
               call.role != CallRole::Malloc;
    });
    if (joined != m_recording.calls.end()) {
        m_finding.summary +=
            fmt::format(" The {} beside it would wait in its place, so the fix must remove both.",
                        m_trace.name(joined->span));
    }
}

void Describer::addAssumptions()
{
    std::vector<std::string>& assumptions = m_finding.assumptions;
    if (m_tally.inferred > m_tally.total / 2)
        assumptions.emplace_back(
            "The trace does not record this mechanism. The timing of the waits points to it.");
    if (!m_finding.predictedWall)
        return;
    if (m_recording.issuingThreads > 1) {
        assumptions.push_back(
            fmt::format("{} threads issue work, and a trace shows no mutexes or queues. The "
                        "prediction keeps the hand-offs between them that their timing suggests.",
                        m_recording.issuingThreads));
    }
    if (m_recording.unboundEventWaits > 0 && m_finding.cause != Cause::EventWait) {
        assumptions.emplace_back(
            "The trace does not say what each cudaStreamWaitEvent waited for. The prediction "
            "keeps the waits that held work up, and takes the others to be for the work launched just "
            "before.");
    }
}

void describe(Finding& finding, const CauseTally& tally, const Recording& recording)
{
    Describer{finding, tally, recording}.run();
}

} // namespace streamscope

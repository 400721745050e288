#include "record/python/python_caller.h"

#include <algorithm>
#include <utility>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// A thread that was away for this long may have been given its next job from another line.
constexpr Duration newJobAfter = 300us;
/// The sampler keeps a borrowed stack fresher than this, unless it is starved.
constexpr Duration staleAfter = 3ms;
/// Reading other threads takes at most one part in this many of a thread's time, after a first allowance.
constexpr int timeForEachRead = 25;
constexpr Duration allowance = 20ms * timeForEachRead;
/// Any more was time in which the thread did not run.
constexpr Duration longestRead = 1ms;
constexpr std::size_t mostCandidates = 4;

} // namespace

const PythonStack* PythonCaller::stackOfCall(Interval call, bool mayBorrow, LibraryLine line)
{
    const Time previousCall = m_thread->lastCall.load(std::memory_order_relaxed);
    m_thread->lastCall.store(call.end, std::memory_order_relaxed);
    const Sighting own = readOwn(line);
    if (own.stack != nullptr && (!own.mayServeAnother || m_isMainThread)) {
        if (!std::exchange(m_isListed, true))
            m_process.add(m_thread);
        return own.stack;
    }
    const PythonStack* borrowed = mayBorrow ? borrow(call, previousCall) : nullptr;
    return borrowed != nullptr ? borrowed : own.stack;
}

Sighting PythonCaller::readOwn(LibraryLine line)
{
    const auto state = reinterpret_cast<Address>(m_process.interpreter.stateOfThisThread());
    m_thread->state.store(state, std::memory_order_relaxed);
    return state == 0 ? Sighting{} : m_reader.readOwn(state, line);
}

const PythonStack* PythonCaller::borrow(Interval call, Time previousCall)
{
    bool isSameJob = call.start - previousCall < newJobAfter;
    if (m_lender) {
        isSameJob = isSameJob && m_lender->lastCall.load() <= m_borrowedAt;
        if (const Time sampledAt = m_lender->sampledAt; isSameJob && sampledAt > m_borrowedAt) {
            m_borrowed = m_lender->sampled;
            m_borrowedAt = sampledAt;
            m_lender->lastLent = sampledAt;
        }
    }
    if (isSameJob && call.end - m_borrowedAt < staleAfter)
        return m_borrowed;
    m_lender = nullptr;
    m_borrowed = nullptr;
    if (m_paidOffAt - call.end > allowance)
        return nullptr;
    m_borrowedAt = monotonicNow();
    findLender();
    const Duration taken = std::min(monotonicNow() - m_borrowedAt, longestRead);
    m_paidOffAt = std::max(m_paidOffAt, m_borrowedAt) + taken * timeForEachRead;
    return m_borrowed;
}

/// One that is in backward(), or else the last to have used CUDA of those that wait for nothing else.
void PythonCaller::findLender()
{
    std::vector<std::pair<Time, std::shared_ptr<PythonThread>>> candidates;
    for (const auto& thread : m_process.threads()) {
        if (thread != m_thread && !thread->isInCall)
            candidates.emplace_back(thread->lastCall.load(), thread);
    }
    std::ranges::sort(candidates, std::greater{});
    candidates.resize(std::min(candidates.size(), mostCandidates));
    Sighting best;
    for (const auto& [lastCall, thread] : candidates) {
        const Sighting seen = m_reader.readOther(thread->state, thread->handle);
        if (seen.stack != nullptr && (!m_lender || seen.runsBackward || (best.idles && !seen.idles))) {
            best = seen;
            m_lender = thread;
        }
        if (best.runsBackward)
            break;
    }
    m_borrowed = best.stack;
    if (m_lender)
        m_lender->lastLent = m_borrowedAt;
}

} // namespace streamscope

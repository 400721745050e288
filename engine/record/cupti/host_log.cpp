#include "record/cupti/host_log.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// About a second of a launch storm.
constexpr std::size_t mostUncollected = 1U << 18U;
/// A program may begin a range in every step and never end it.
constexpr std::size_t mostOpenRanges = 1U << 16U;
constexpr std::size_t mostTexts = 1U << 18U;
/// Anything shorter will have ended before a viewer could draw it as running.
constexpr Duration worthShowingAfter = 5ms;

struct StartedRange {
    HostThread thread;
    HostEvent range;
};

/// Never destroyed: programs call CUDA from static destructors, and from threads that outlive main().
struct Registry {
    std::mutex mutex;
    std::vector<std::unique_ptr<ThreadLog>> logs;

    std::vector<HostEvent> spare;
    std::uint32_t rangeSerial = 0;

    std::mutex startedMutex;
    std::map<std::uint64_t, StartedRange> started;
    std::vector<StartedRange> leftOpen;
    std::uint64_t lastStarted = 0;
    std::uint64_t lastShown = 0;
    std::uint64_t startedDropped = 0;

    std::mutex textMutex;
    std::set<std::string, std::less<>> texts;
};

Registry*& registrySlot()
{
    static auto* instance = new Registry;
    return instance;
}

Registry& registry()
{
    return *registrySlot();
}

thread_local ThreadLog* currentLog = nullptr;

/// Whether it has just become worth showing before its end.
bool markRunning(HostEvent& event, Time now)
{
    if (now - event.time.start < worthShowingAfter)
        return false;
    event.certainty = Certainty::Running;
    event.time.end = now;
    if (event.kind == SpanKind::Range) // So that its end can find it.
        event.correlation = Correlation{++registry().rangeSerial};
    return true;
}

/// Returns how many were dropped.
std::uint64_t collectStartedRanges(const HostLog::Visitor& visit)
{
    Registry& all = registry();
    std::unique_lock lock{all.startedMutex};
    std::vector<StartedRange> due = std::exchange(all.leftOpen, {});
    const Time now = monotonicNow();
    for (auto entry = all.started.upper_bound(all.lastShown);
         entry != all.started.end() && markRunning(entry->second.range, now); ++entry) {
        all.lastShown = entry->first;
        due.push_back(entry->second);
    }
    const std::uint64_t dropped = std::exchange(all.startedDropped, 0);
    lock.unlock();
    for (const auto& [thread, range] : due)
        visit(thread, range);
    return dropped;
}

void prefetchForWriting(const HostEvent* event)
{
    constexpr std::size_t cacheLine = 64;
    for (std::size_t offset = 0; offset < sizeof(HostEvent); offset += cacheLine) {
        const char* line = reinterpret_cast<const char*>(event) + offset;
#ifdef __x86_64__
        asm("prefetchw %0" : : "m"(*line)); // The builtin prefetches for reading unless told the processor.
#else
        __builtin_prefetch(line, 1);
#endif
    }
}

} // namespace

std::string_view permanentText(std::string_view text)
{
    Registry& all = registry();
    const std::scoped_lock lock{all.textMutex};
    if (const auto known = all.texts.find(text); known != all.texts.end())
        return *known;
    return all.texts.size() < mostTexts ? std::string_view{*all.texts.emplace(text).first}
                                        : "(too many names)";
}

ThreadLog& ThreadLog::current()
{
    if (currentLog == nullptr)
        currentLog = HostLog::enrol();
    return *currentLog;
}

void ThreadLog::setName(std::string_view name)
{
    const std::string_view permanent = permanentText(name);
    const std::scoped_lock lock{m_mutex};
    m_thread.name = permanent;
}

void ThreadLog::open(const HostEvent& event)
{
    if (correlationWanted != nullptr && issuesWork(event.role))
        std::exchange(correlationWanted, nullptr)->store(event.correlation);
    const std::scoped_lock lock{m_mutex};
    m_open.push_back(event);
    m_open.back().time.start = monotonicNow();
}

void ThreadLog::pushRange(RangeDomain domain, const HostEvent& range)
{
    const std::scoped_lock lock{m_mutex};
    RangeStack& stack = m_ranges[domain];
    if (stack.ranges.size() < mostOpenRanges) {
        stack.ranges.push_back(range);
    } else {
        ++stack.tooDeep;
        ++m_dropped;
    }
}

void ThreadLog::popRange(RangeDomain domain, bool (*finish)(HostEvent&))
{
    const Time now = monotonicNow();
    const std::scoped_lock lock{m_mutex};
    RangeStack& stack = m_ranges[domain];
    if (stack.tooDeep > 0)
        --stack.tooDeep;
    else
        closeInnermost(stack.ranges, now, finish);
}

void ThreadLog::endRanges()
{
    const Time now = monotonicNow();
    for (auto& [domain, stack] : m_ranges) {
        while (!stack.ranges.empty())
            closeInnermost(stack.ranges, now, [](HostEvent& /*range*/) { return true; });
    }
}

void ThreadLog::showRunning(std::vector<HostEvent>& stack, Time now)
{
    auto event = std::ranges::partition_point(
        stack, [](const HostEvent& open) { return open.certainty == Certainty::Running; });
    for (; event != stack.end() && markRunning(*event, now); ++event)
        keep(*event);
}

void ThreadLog::add(const HostEvent& event)
{
    const std::scoped_lock lock{m_mutex};
    keep(event);
}

void ThreadLog::keep(const HostEvent& event)
{
    if (m_closed.size() < mostUncollected)
        m_closed.push_back(event);
    else
        ++m_dropped;
    // The collecting thread read this memory last, and the next unlock would wait for it to change cores.
    if (m_closed.size() + 2 < m_closed.capacity())
        prefetchForWriting(m_closed.data() + m_closed.size() + 1);
}

ThreadLog* HostLog::enrol()
{
    // A key's destructor runs after those of thread_local objects, which may still call CUDA.
    static pthread_key_t threadEnd;
    static const bool haveKey = pthread_key_create(&threadEnd, retire) == 0;
    const std::scoped_lock lock{registry().mutex};
    ThreadLog* log = registry().logs.emplace_back(std::make_unique<ThreadLog>()).get();
    log->m_thread.id = gettid();
    log->m_closed.reserve(256);
    if (haveKey)
        pthread_setspecific(threadEnd, log);
    return log;
}

std::uint64_t HostLog::startRange(const HostEvent& range)
{
    const HostThread thread = ThreadLog::current().m_thread; // Only this thread writes it.
    Registry& all = registry();
    const std::scoped_lock lock{all.startedMutex};
    ++all.lastStarted;
    if (all.started.size() < mostOpenRanges)
        all.started.emplace(all.lastStarted, StartedRange{thread, range});
    else
        ++all.startedDropped;
    return all.lastStarted;
}

void HostLog::endRange(std::uint64_t id, bool (*finish)(HostEvent&))
{
    std::unique_lock lock{registry().startedMutex};
    const auto entry = registry().started.extract(id);
    lock.unlock();
    if (!entry)
        return;
    HostEvent& range = entry.mapped().range;
    range.time.end = monotonicNow();
    range.certainty = Certainty::Exact;
    if (finish(range))
        ThreadLog::current().add(range);
}

void HostLog::endAllRanges()
{
    Registry& all = registry();
    const std::scoped_lock lock{all.mutex, all.startedMutex};
    for (const auto& log : all.logs) {
        const std::scoped_lock logLock{log->m_mutex};
        log->endRanges();
    }
    for (auto& [id, started] : std::exchange(all.started, {})) {
        started.range.time.end = monotonicNow();
        started.range.certainty = Certainty::Exact;
        all.leftOpen.push_back(started);
    }
}

void HostLog::startAfresh()
{
    registrySlot() = new Registry;
    currentLog = nullptr;
}

void HostLog::retire(void* log)
{
    if (std::exchange(currentLog, nullptr) != log)
        return; // It is the parent's, from before a fork.
    auto* ended = static_cast<ThreadLog*>(log);
    const std::scoped_lock lock{ended->m_mutex};
    ended->endRanges();
    ended->m_threadEnded = true;
}

std::uint64_t HostLog::collect(const Visitor& visit)
{
    Registry& all = registry();
    std::vector<ThreadLog*> logs;
    {
        const std::scoped_lock lock{all.mutex};
        for (const auto& log : all.logs)
            logs.push_back(log.get());
    }

    // First, so that a range is seen running before it is seen to end.
    std::uint64_t dropped = collectStartedRanges(visit);
    std::vector<std::pair<HostThread, HostEvent>> memoryEvents;
    for (ThreadLog* log : logs) {
        std::unique_lock lock{log->m_mutex};
        const Time now = monotonicNow();
        for (auto& [domain, stack] : log->m_ranges)
            log->showRunning(stack.ranges, now);
        log->showRunning(log->m_open, now);
        all.spare.clear();
        if (!log->m_closed.empty())
            all.spare.swap(log->m_closed);
        dropped += std::exchange(log->m_dropped, 0);
        const HostThread thread = log->m_thread;
        const bool ended = log->m_threadEnded;
        lock.unlock();

        for (const HostEvent& event : all.spare) {
            if (event.address != 0)
                memoryEvents.emplace_back(thread, event);
            else
                visit(thread, event);
        }
        if (ended) {
            const std::scoped_lock registryLock{all.mutex};
            std::erase_if(all.logs, [log](const auto& entry) { return entry.get() == log; });
        }
    }

    // An address is free again before the call that frees it returns, and in use only once its call has.
    std::ranges::stable_sort(memoryEvents, {}, [](const auto& entry) {
        const HostEvent& event = entry.second;
        return event.bytes > Bytes{} ? event.time.end : event.time.start;
    });
    for (const auto& [thread, event] : memoryEvents)
        visit(thread, event);
    return dropped;
}

} // namespace streamscope

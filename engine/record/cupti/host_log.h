#pragma once

#include "trace/call_roles.h"
#include "trace/records.h"

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

// What the program's threads do, from the moment that they do it until the recorder's thread collects it.
// A thread pays for two uncontended locks and no allocation for each call.
namespace streamscope {

struct PythonStack;

struct StreamRef {
    std::uint32_t id = 0; ///< CUPTI's, unique within a process.
    DeviceId device = DeviceId::First;
    StreamFlavour flavour = StreamFlavour::Unknown;
};

/// A call, a range or a callback. Its texts must last as long as the process: see permanentText().
struct HostEvent {
    SpanKind kind = SpanKind::Call;
    CallRole role = CallRole::Other;
    Certainty certainty = Certainty::Exact;
    std::string_view name;
    Interval time;
    Correlation correlation = Correlation::None;
    std::optional<StreamRef> stream;
    Bytes bytes;
    EventId event = EventId::None;
    std::uintptr_t address = 0; ///< Device memory that the call took or gave back.
    DeviceId device = DeviceId::First;
    std::uint32_t threadLocalSerial = 0;
    std::string_view site;               ///< A range has none, and keeps its arguments here.
    const PythonStack* python = nullptr; ///< If set, it is the site, and `site` adds to it.
};

struct HostThread {
    std::int64_t id = 0;
    std::string_view name;
};

/// NVTX gives each of its domains a stack of ranges on each thread. Null is the default domain.
using RangeDomain = const void*;

/// A copy that is never freed, with a 0 behind it. Equal texts share one.
std::string_view permanentText(std::string_view text);

class ThreadLog {
public:
    /// The calling thread's.
    static ThreadLog& current();

    void setName(std::string_view name);

    /// Starts `event` now. Opens and closes nest.
    void open(const HostEvent& event);
    /// The innermost open event, for its own thread to read. Null if there is none.
    const HostEvent* innermost() const { return m_open.empty() ? nullptr : &m_open.back(); }
    /// For the innermost one, if it began without.
    void setCorrelation(Correlation correlation)
    {
        const std::scoped_lock lock{m_mutex};
        if (!m_open.empty())
            m_open.back().correlation = correlation;
    }
    /// Ends it now. `finish` completes it, and returns whether it is worth keeping.
    template <typename Finish>
    void close(Finish finish)
    {
        const Time now = monotonicNow();
        const std::scoped_lock lock{m_mutex};
        closeInnermost(m_open, now, finish);
    }
    void close()
    {
        close([](HostEvent& /*event*/) { return true; });
    }
    /// The same for the program's own ranges, which nest only with those of their domain.
    void pushRange(RangeDomain domain, const HostEvent& range);
    void popRange(RangeDomain domain, bool (*finish)(HostEvent&));
    /// For an event that did not nest.
    void add(const HostEvent& event);

    /// While above 0, this thread's CUDA calls are the recorder's own and are not recorded.
    int muted = 0;
    /// If set and still None, gets the correlation of the next call that issues work.
    std::atomic<Correlation>* correlationWanted = nullptr;

private:
    friend class HostLog;
    struct RangeStack {
        std::vector<HostEvent> ranges;
        std::uint64_t tooDeep = 0; ///< Pushes beyond its limit, whose pops come first.
    };

    template <typename Finish>
    void closeInnermost(std::vector<HostEvent>& stack, Time now, Finish finish)
    {
        if (stack.empty())
            return;
        HostEvent& event = stack.back();
        event.time.end = now;
        const bool wasShown = event.certainty == Certainty::Running;
        event.certainty = Certainty::Exact;
        if (finish(event) || wasShown)
            keep(event);
        stack.pop_back();
    }
    void showRunning(std::vector<HostEvent>& stack, Time now);
    void endRanges();
    void keep(const HostEvent& event);

    std::mutex m_mutex;
    HostThread m_thread;
    std::vector<HostEvent> m_open;
    std::map<RangeDomain, RangeStack> m_ranges;
    std::vector<HostEvent> m_closed;
    std::uint64_t m_dropped = 0;
    bool m_threadEnded = false;
};

/// Every thread's log.
class HostLog {
public:
    using Visitor = std::function<void(const HostThread&, const HostEvent&)>;

    /// Hands over what has ended, and as Running what has been open for a while. Events that took or gave
    /// back memory come in order of time. Returns how many were dropped because nobody collected them. For
    /// one thread at a time.
    static std::uint64_t collect(const Visitor& visit);

    /// A range that any thread may end, by the id that this returns. A program may end one twice, or make an
    /// id up.
    static std::uint64_t startRange(const HostEvent& range);
    static void endRange(std::uint64_t id, bool (*finish)(HostEvent&));
    /// Nothing more will be collected after the next time: the program's ranges that are still open end now.
    static void endAllRanges();

    /// For a forked child, where other threads' logs and locks are of no use.
    static void startAfresh();

private:
    friend class ThreadLog;
    static ThreadLog* enrol();
    static void retire(void* log);
};

class MutedScope {
public:
    MutedScope() : m_log(ThreadLog::current()) { ++m_log.muted; }
    ~MutedScope() { --m_log.muted; }
    MutedScope(const MutedScope&) = delete;
    MutedScope& operator=(const MutedScope&) = delete;

private:
    ThreadLog& m_log;
};

/// Records a scope as a range or a callback.
class LoggedScope {
public:
    explicit LoggedScope(const HostEvent& event) { ThreadLog::current().open(event); }
    explicit LoggedScope(std::string_view range)
        : LoggedScope(HostEvent{.kind = SpanKind::Range, .name = range})
    {
    }
    ~LoggedScope() { ThreadLog::current().close(); }
    LoggedScope(const LoggedScope&) = delete;
    LoggedScope& operator=(const LoggedScope&) = delete;
};

/// Learns the correlation of the first call in a scope that issues work, before that work can start.
class CorrelationWatch {
public:
    explicit CorrelationWatch(std::atomic<Correlation>& slot)
    {
        ThreadLog::current().correlationWanted = &slot;
    }
    ~CorrelationWatch() { ThreadLog::current().correlationWanted = nullptr; }
    CorrelationWatch(const CorrelationWatch&) = delete;
    CorrelationWatch& operator=(const CorrelationWatch&) = delete;
};

constexpr bool issuesWork(CallRole role)
{
    return role >= CallRole::Launch && role <= CallRole::HostFunction;
}

} // namespace streamscope

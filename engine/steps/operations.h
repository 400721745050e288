#pragma once

#include "trace/trace.h"

#include <map>
#include <stop_token>

namespace streamscope {

enum class OperationKind : std::uint8_t { Kernel, BusCopy, OtherWork, Wait };

/// A call that gave the GPU work or waited for it. In a trace without calls, the work itself.
struct HostOperation {
    Time issued;
    SpanId span = SpanId::None;
    SpanId work = SpanId::None; ///< The first that it issued. None for a wait.
    /// Equal for launches of one kernel, and for copies in one direction. Both count from 0, without gaps.
    std::uint32_t name = 0;
    std::uint32_t form =
        0; ///< The same, but equal only where the size, or a kernel's grid and stream, are too.
    OperationKind kind = OperationKind::Kernel;
};

/// One process's operations, in order of issue.
class Operations {
public:
    Operations(const Trace& trace, std::vector<HostOperation> list) : m_trace(&trace), m_list(std::move(list))
    {
    }

    const Trace& trace() const { return *m_trace; }
    std::span<const HostOperation> list() const { return m_list; }
    std::size_t size() const { return m_list.size(); }
    const HostOperation& operator[](std::size_t at) const { return m_list[at]; }

    /// When the GPU got to it, which is long after its call where the host is ahead.
    Time reached(std::size_t at) const
    {
        return m_list[at].work == SpanId::None ? m_trace->end(m_list[at].span)
                                               : m_trace->start(m_list[at].work);
    }
    /// When its call returned.
    Time returned(std::size_t at) const { return m_trace->end(m_list[at].span); }
    /// The place of the first that was issued at `time` or later.
    std::size_t firstFrom(Time time) const
    {
        return std::ranges::lower_bound(m_list, time, {}, &HostOperation::issued) - m_list.begin();
    }
    /// Those of the thread that has the most. None where that is all of them.
    std::optional<Operations> ofBusiestThread() const;

private:
    const Trace* m_trace;
    std::vector<HostOperation> m_list;
};

/// For each process that has GPU work. Throws Cancelled.
std::map<ProcessId, Operations> operationsOf(const Trace& trace, const std::stop_token& stop);

} // namespace streamscope

#pragma once

#include "trace/trace.h"

#include <stop_token>

// Which operator made a call, and so launched its work: the outermost library operator around the call on its
// own thread, for that is the one that the program named, or else the innermost of a framework's others.
namespace streamscope {

enum class RangeKind : std::uint8_t {
    None,              ///< Not a range.
    Named,             ///< The program or a library named it: NVTX, `record_function`.
    Frame,             ///< See isFrame().
    FrameworkOperator, ///< An autograd node, a compiled region, a Triton kernel's launcher.
    LibraryOperator,   ///< "aten::mm", "thrust::sort", "flash_attn::_flash_attn_forward".
};

constexpr bool isOperator(RangeKind kind)
{
    return kind >= RangeKind::FrameworkOperator;
}

/// A recording keeps what emit_nvtx(record_shapes=True) adds to a name: "aten::mm, sizes = [[8, 4]]".
inline std::string_view withoutSizes(std::string_view name)
{
    return name.substr(0, name.find(", sizes = ["));
}

RangeKind rangeKindOf(const Catalog& catalog, DetailId detail);
/// For each detail. Throws Cancelled.
std::vector<RangeKind> rangeKindsOf(const Catalog& catalog, const std::stop_token& stop);

/// What decides whether a call lies in a range, because profilers round each end by itself.
inline Time middleOf(const Trace& trace, SpanId call)
{
    return trace.start(call) + trace.time(call).length() / 2;
}

/// Sorts a thread's ranges by start, and each before those that it holds.
inline auto outerFirst(const Trace& trace)
{
    return [&trace](SpanId id) { return std::tuple{trace.start(id), -trace.time(id).length(), id}; };
}

/// The operator of a call or of the work that it issued, or None. It takes time for each level of nesting.
SpanId launcherOf(const Trace& trace, SpanId span);

/// launcherOf() for every span, in time that is linear in the trace but for sorting.
class Launchers {
public:
    /// Throws Cancelled.
    explicit Launchers(const Trace& trace, const std::stop_token& stop = {});

    SpanId of(SpanId span) const { return m_operators.empty() ? SpanId::None : m_operators[indexOf(span)]; }

private:
    std::vector<SpanId> m_operators; ///< Empty for a trace without operators.
};

/// The operator that GPU work names in its own arguments, as XLA's does: "dot_general", "Conv2D". Or empty.
std::string_view operatorInArguments(const Catalog& catalog, const SpanDetail& work);

/// The name of `launcher`, or where that is None, operatorInArguments() of `span`.
std::string_view operatorName(const Trace& trace, SpanId span, SpanId launcher);

} // namespace streamscope

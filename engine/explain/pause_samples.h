#pragma once

#include "causality/graph.h"

namespace streamscope {

/// What a trace's samples say of each pause in which the host ran its own code. A pause that fell between two
/// samples goes by the others that have the same lines on either side.
class PauseSamples {
public:
    /// Throws Cancelled.
    PauseSamples(const Graph& graph, const std::stop_token& stop);

    /// That of the sample which stands for most of the pause before a call. Null if there is none.
    const SpanDetail* before(CommandIndex index) const
    {
        return m_details.empty() || m_details[index] == DetailId::None ? nullptr
                                                                       : &m_catalog.detail(m_details[index]);
    }

    /// Likewise of a wait outside CUDA that the graph has added to a call: see Hold::ReadBack.
    const SpanDetail* inWaitAfter(CommandIndex index) const
    {
        const auto found = m_waits.find(index);
        return found == m_waits.end() ? nullptr : &m_catalog.detail(found->second);
    }

private:
    const Catalog& m_catalog;
    std::vector<DetailId> m_details; ///< Empty for a trace without samples.
    std::unordered_map<CommandIndex, DetailId> m_waits;
};

} // namespace streamscope

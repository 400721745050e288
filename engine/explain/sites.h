#pragma once

#include "explain/fixes.h"
#include "explain/places.h"
#include "explain/rule.h"

namespace streamscope {

/// A cause's waits at one place in the program.
struct Site {
    CodePlace place;
    Duration waited{};
    bool isOfLateRanks = false; ///< The other ranks' waits at that place are another site.
};

/// Each cause's calls and pauses, grouped by the place that the user would change.
class Sites {
public:
    /// Throws Cancelled.
    Sites(const Claims& claims, std::span<const std::unique_ptr<Rule>> rules, const Places& places,
          const std::stop_token& stop);

    /// The longest waits first. Those from SiteIndex::Rest on share that index. Empty for a cause whose fix
    /// is one change wherever it shows.
    std::span<const Site> of(Cause cause) const { return m_sites[indexOf(cause)]; }
    /// Those of them that these fixes cover.
    std::vector<Site> in(Cause cause, const Fixes& fixes) const;
    SiteIndex ofCall(CommandIndex index) const { return m_calls[index]; }
    SiteIndex ofPause(CommandIndex index) const { return m_pauses[index]; }

private:
    std::array<std::vector<Site>, causeCount> m_sites;
    std::vector<SiteIndex> m_calls;
    std::vector<SiteIndex> m_pauses;
};

} // namespace streamscope

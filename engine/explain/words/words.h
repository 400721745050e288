#pragma once

#include "base/quantities.h"
#include "explain/claims.h"
#include "explain/explanation.h"
#include "explain/places.h"
#include "explain/words/context.h"

#include <fmt/format.h>

namespace streamscope {

/// A finding that is being written, with the facts and phrases about its leading wait that causes share.
struct Words {
    Words(Finding& written, const Graph& whole, const Places& allPlaces, const Waits& waits,
          std::optional<Wait> leading);

    Finding& finding;
    const Graph& graph;
    const Places& places;
    const WaitTally& tally;
    std::span<const CommandIndex> calls; ///< Those that the fix changes.
    Wait lead;
    std::vector<Node> evidence; ///< In the order of the finding's.
    CommandIndex command = noIndex;
    WorkIndex work = noIndex; ///< The work that waited, or that the call waited for.
    std::string call = "a call";
    CallContext context;
    Library library = Library::Unknown;
    bool coversJoinedCalls = false; ///< The summary speaks of the calls beside this cause's own.

    std::string callInContext() const { return context.placeOf(call); }
    /// "20 times, for 19.8 ms in all".
    std::string howOften() const;
    /// "blocked the host 20 times, for 19.8 ms in all". Blocked is what Trace::isBlocked() says, as in the
    /// statistics and the chart, and the time of the other calls is given apart.
    std::string heldHost() const;
    /// A sentence that begins with a space, or nothing.
    std::string longestWait() const;
    std::string subject() const { return work == noIndex ? "work" : workLabel(graph, work); }
    std::string holder() const;

    bool isIn(std::string_view operation) const { return contains(context.operation, operation); }
    bool isInAnyOf(std::initializer_list<std::string_view> operations) const
    {
        return std::ranges::find(operations, context.operation) != operations.end();
    }
    bool readsValue() const
    {
        return isInAnyOf({"aten::item", "aten::is_nonzero", "aten::_local_scalar_dense"}) ||
               (context.readsValue && !isIn("aten::"));
    }

    /// The words suit any language. The code is the snippet's for the program's library, if it has any.
    void advise(std::string advice, const Snippet* snippet = nullptr) const;
    /// Makes the finding `inferred`.
    void assume(std::string assumption) const;
};

} // namespace streamscope

#include "explain/rule.h"
#include "explain/words/shared_advice.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

class BlockingCall final : public Rule {
public:
    using Rule::Rule;

    bool joinsOtherCalls() const override { return true; }

    void claim(Claims& claims) override
    {
        claimCalls(claims, [this](CommandIndex index) {
            const CallNode& call = m_graph.calls[index];
            const bool allocates = call.role == CallRole::Malloc || call.role == CallRole::MallocAsync;
            return call.edge.kind != Hold::None || m_graph.startsCuda(index) ||
                   (allocates && call.time.length() >= tolerance::quickCall) ||
                   (call.role == CallRole::Other && m_graph.command(index).workCount == 0 &&
                    call.time.length() >= tolerance::slowCall);
        });
    }

    Wait waitIn(CommandIndex index) const override
    {
        const CallNode& call = m_graph.calls[index];
        return {{NodeKind::Call, index},
                call.time.length() - m_graph.unexplainedLead(index),
                call.role == CallRole::Copy ? Basis::Recorded : Basis::Inferred};
    }

    /// Any function can be slow, and the one to change is the one that takes most in all. The longest single
    /// call is often the one that starts CUDA.
    std::optional<Wait> leadingWait(const Waits& waits) const override
    {
        struct Function {
            Duration total{};
            Wait longest;
        };
        std::map<std::string_view, Function> functions;
        for (const CommandIndex index : waits.calls) {
            if (m_claims.ownerOfCall(index) != m_cause)
                continue;
            const Wait wait = waitIn(index);
            Function& function = functions[m_graph.trace->name(m_graph.calls[index].span)];
            function.total += wait.length;
            function.longest = wait.length > function.longest.length ? wait : function.longest;
        }
        const auto costliest =
            std::ranges::max_element(functions, {}, [](const auto& entry) { return entry.second.total; });
        return costliest == functions.end() || costliest->second.total == 0ns ? Rule::leadingWait(waits)
                                                                              : costliest->second.longest;
    }

    void describe(Words& words) const override;
};

void BlockingCall::describe(Words& words) const
{
    const CallNode& call = m_graph.calls[words.command];
    if (m_graph.startsCuda(words.command)) {
        words.finding.title = "CUDA takes time to start";
        words.finding.summary = fmt::format("The driver {}. Most of that was in {}, before any GPU work.",
                                            words.heldHost(), words.callInContext());
        words.assume("The first call that needs the GPU makes the context, and this seems to be that call.");
        words.advise("Another call would take as long in its place. Start CUDA on a thread of its own while "
                     "the program loads its data, or do more in one run.");
        return;
    }
    if (m_graph.command(words.command).await == Await::Nothing) {
        words.finding.title = fmt::format("{} is slow, and work waits to be issued", words.call);
        words.finding.summary =
            fmt::format("The driver {}. Most of that was in {}.", words.heldHost(), words.callInContext());
        const bool allocates = call.role == CallRole::Malloc || call.role == CallRole::MallocAsync;
        words.advise(allocates
                         ? "Allocate before the work begins, and reuse the memory in the same stream."
                         : "Make the call once, before the work begins, if it does the same each time.");
        return;
    }
    words.finding.title = fmt::format("{} waits for the GPU", words.call);
    words.finding.summary = fmt::format("{} returned only when GPU work had ended. Such calls {}.{}",
                                        words.callInContext(), words.heldHost(), words.longestWait());
    words.finding.ordering =
        "The call made sure that earlier work had finished. Where the host or another stream relies on "
        "that, wait for an event instead.";
    if (call.role != CallRole::Copy)
        words.advise(
            "Use the call's asynchronous form if it has one, or move it out of the loop if it does the same "
            "each time.");
    else if (const CopyWays copies = copyWaysOf(words); copies != CopyWays::None)
        adviseOnCopies(words, copies);
    else
        words.advise("Use the asynchronous copy, in the stream whose data it moves.");
}

} // namespace

STREAMSCOPE_RULE(BlockingCall)

} // namespace streamscope

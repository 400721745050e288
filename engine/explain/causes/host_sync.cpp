#include "explain/rule.h"
#include "explain/words/shared_advice.h"

#include <set>

namespace streamscope {
namespace {

const Snippet synchronizeCode{"synchronize",
                              {.cuda = R"(
// Only if the host reads no result and refills no buffer inside the loop.
// A stream that needs another's result must wait for an event.
for (int i = 0; i < n; ++i)
    issue(i);
cudaDeviceSynchronize();)",
                               .pyTorch = R"py(
# Only if the host touches no non_blocking copy's tensor inside the loop, and times
# nothing there. A stream that needs another's result must wait_stream() for it.
results = [step(batch) for batch in batches]
torch.cuda.synchronize()
)py"}};

const Snippet maskCode{"mask", {.pyTorch = R"py(
# For a mask of x's shape. where() keeps that shape, so a mean must count the mask.
mean = torch.where(mask, x, 0).sum() / mask.sum()  # For x[mask].mean().
x.copy_(torch.where(mask, new, x))  # For x[mask] = new[mask].
)py"}};

class HostSync final : public Rule {
public:
    using Rule::Rule;

    bool joinsOtherCalls() const override { return true; }

    void claim(Claims& claims) override
    {
        claimCalls(claims, [this](CommandIndex index) {
            const CallNode& call = m_graph.calls[index];
            return isSynchronize(call.role) || call.edge.kind == Hold::ReadBack ||
                   (call.role == CallRole::Query && call.edge.kind != Hold::None);
        });
    }

    /// Under its synchronous policy Thrust frees its scratch space, then synchronizes. The program made
    /// neither call, and one change of policy does away with both, so the policy is to blame whichever took
    /// longer.
    void claimRest(Claims& claims) override
    {
        for (const std::vector<CommandIndex>& run : claims.joinedCalls()) {
            if (run.size() == 2 && m_graph.calls[run[0]].role == CallRole::Free &&
                m_graph.calls[run[1]].role == CallRole::StreamSync &&
                !thrustAlgorithmBefore(m_graph, run[0]).empty()) {
                claims.blame(m_cause, run[0], run[1]);
                claims.blame(m_cause, run[1], run[1]);
                m_afterScratchFree.insert(run[1]);
            }
        }
    }

    Wait waitIn(CommandIndex index) const override
    {
        const bool foundGpuIdle =
            m_graph.calls[index].edge.from == noIndex && !m_afterScratchFree.contains(index);
        return foundGpuIdle && !endsCopyOfFewValues(index) ? Wait{{NodeKind::Call, index}}
                                                           : Rule::waitIn(index);
    }

    /// PyTorch's wait for a few values is cured by not calling that operator at all.
    void fixCall(Replay& replay, CommandIndex index) const override
    {
        replay.unblock(index);
        // It waited for something that the trace lacks, which no fix can be promised to remove.
        if (m_graph.calls[index].edge.from == noIndex &&
            m_graph.command(index).tail >= tolerance::longAllocation)
            replay.command(index).tail = m_graph.command(index).tail;
        if (endsCopyOfFewValues(index)) {
            const CommandIndex copy = m_graph.calls[index].previous;
            replay.unblock(copy);
            replay.command(copy).cost = replay.command(index).gap =
                replay.work(m_graph.command(copy).firstWork).duration = Duration{};
            Duration& dispatch = replay.command(copy).gap;
            dispatch -= std::min(dispatch, m_graph.typical.operatorDispatch);
        }
    }

    void describe(Words& words) const override;

private:
    bool copiesFewValues(CommandIndex index) const
    {
        if (index == noIndex || m_graph.command(index).workCount != 1)
            return false;
        const SpanDetail& work = m_graph.detailOf(m_graph.command(index).firstWork);
        return work.kind == SpanKind::Copy && work.bytes > Bytes{} && work.bytes <= tolerance::fewValues;
    }

    /// Such an operator costs the host its time even where the GPU is idle already.
    bool endsCopyOfFewValues(CommandIndex index) const
    {
        const CallNode& call = m_graph.calls[index];
        return m_graph.framework == Framework::PyTorch && call.role == CallRole::StreamSync &&
               copiesFewValues(call.previous) && m_graph.command(index).gap < tolerance::slowCall;
    }

    void describeReadBack(Words& words) const
    {
        words.finding.title = "The host waits for a result";
        words.finding.summary =
            fmt::format("The host made no call until its work had ended and another thread had copied the "
                        "result back, {}.{}",
                        words.howOften(), words.longestWait());
        words.finding.ordering = "The wait let the host use the result.";
        words.assume(
            "The wait is outside CUDA, and brings data to the host. The prediction takes it that the "
            "next launches do not depend on that data.");
        adviseOnValueRead(words);
    }

    /// Whether work that follows one of the waits is in another stream than the work that was waited for.
    bool ordersStreams() const
    {
        std::map<ProcessId, StreamSlot> awaited;
        return std::ranges::any_of(m_graph.callIndices(), [&](CommandIndex index) {
            if (const WorkIndex from = m_graph.calls[index].edge.from;
                from != noIndex && m_claims.blameOf(index) == m_cause)
                awaited[m_graph.processOf(index)] = m_graph.program.work[from].stream;
            const HostCommand& command = m_graph.command(index);
            const auto stream =
                command.workCount == 0 ? awaited.end() : awaited.find(m_graph.processOf(index));
            return stream != awaited.end() &&
                   stream->second != m_graph.program.work[command.firstWork].stream;
        });
    }

    std::set<CommandIndex> m_afterScratchFree;
};

void HostSync::describe(Words& words) const
{
    if (m_graph.calls[words.command].edge.kind == Hold::ReadBack) {
        describeReadBack(words);
        return;
    }
    const bool inLibrary = words.isIn("thrust::") || words.isIn("aten::");
    const bool polls = m_graph.calls[words.command].role == CallRole::Query;
    words.finding.title =
        inLibrary ? fmt::format("{} waits for the GPU", words.context.operation)
                  : fmt::format("{}{} keeps the host from issuing work", polls ? "Polling " : "", words.call);
    words.finding.summary = fmt::format("{} {}, while it had more work to issue.{}", words.callInContext(),
                                        words.heldHost(), words.longestWait());
    words.finding.ordering =
        "The wait let the host use the result, and made later work in other streams start after it. "
        "Where those need it, make them wait for an event, and synchronize before the host reads.";
    if (endsCopyOfFewValues(words.command))
        words.finding.summary += " The gain includes the copy and the operator's own time.";
    const bool freesScratch = m_afterScratchFree.contains(words.command);
    if (freesScratch) {
        words.coversJoinedCalls = true;
        words.finding.summary =
            fmt::format("Under the par policy, {} takes scratch space with cudaMalloc, waits "
                        "for the whole device in cudaFree, and synchronizes. "
                        "That {}, while it had more work to issue.{}",
                        words.context.operation, words.heldHost(), words.longestWait());
    }
    if (ordersStreams())
        words.assume("The wait also keeps one stream's work after another's. A trace cannot show whether "
                     "data flows between them, and the prediction takes it that none does.");
    // These libraries follow each copy with a synchronize that the program never wrote.
    const CopyWays copies = words.library == Library::PyTorch || words.library == Library::CuPy
                                ? copyWaysOf(words)
                                : CopyWays::None;
    if (copies != CopyWays::None && !inLibrary)
        words.finding.title = "A blocking copy makes the host wait for the GPU";
    const bool isCopying = words.isInAnyOf({"aten::to", "aten::copy_", "aten::_to_copy"});
    if (words.isIn("thrust::")) {
        adviseOnThrust(words, freesScratch);
    } else if (!words.isIn("aten::") && words.library == Library::PyTorch &&
               contains(words.context.native.empty() ? words.context.site : words.context.native,
                        "nonzero")) {
        words.finding.title = "An operator waits for the size of its result";
        words.advise("x[mask], nonzero() and masked_select() wait because the host must know how many "
                     "elements there are. "
                     "Use an operation whose shape is fixed, such as torch.where().",
                     &maskCode);
    } else if (words.readsValue()) {
        if (!inLibrary)
            words.finding.title = "Reading a value makes the host wait for the GPU";
        adviseOnValueRead(words);
    } else if (copies == CopyWays::Upload && words.library == Library::PyTorch &&
               copiesFewValues(m_graph.calls[words.command].previous)) {
        if (!inLibrary)
            words.finding.title = "Uploading a few values makes the host wait for the GPU";
        words.advise("A small tensor is made on the host and copied, as by torch.tensor(..., device=...) or "
                     ".to(device). "
                     "Make it once, outside the loop, or on the GPU, as torch.full() and torch.arange() do.");
    } else if (copies != CopyWays::None &&
               (isCopying || !words.isIn("aten::") || copies == CopyWays::Upload)) {
        adviseOnCopies(words, copies);
    } else if (isCopying) {
        words.advise(
            "A copy between host and GPU waits unless it is non_blocking and the host's tensor is pinned. "
            "The trace does not show which way this one goes.");
    } else if (words.isIn("aten::")) {
        const bool masks = words.isInAnyOf({"aten::index", "aten::index_put_", "aten::masked_select"});
        words.advise(
            fmt::format("{} waits because the host needs a value, often the size of its result. Use an "
                        "operation whose shape is fixed, if one gives the same result.",
                        words.context.operation),
            masks ? &maskCode : nullptr);
    } else {
        words.advise("Issue all the work first, and synchronize once at the end.", &synchronizeCode);
    }
}

} // namespace

STREAMSCOPE_RULE(HostSync)

} // namespace streamscope

#include "explain/rule.h"
#include "explain/words/shared_advice.h"

namespace streamscope {
namespace {

const Snippet plainFreeCode{"plain-free", {.cuda = R"(
// Not for memory that another GPU or process reads: a pool must allow that first.
cudaMallocAsync(&device, bytes, stream);
kernel<<<grid, block, 0, stream>>>(device);
// First make `stream` wait for every other stream that uses the memory.
cudaFreeAsync(device, stream);)"}};

class DeviceFree final : public Rule {
public:
    using Rule::Rule;

    bool joinsOtherCalls() const override { return true; }

    void claim(Claims& claims) override
    {
        claimCalls(claims, [this](CommandIndex index) {
            const CallNode& call = m_graph.calls[index];
            // Programs start CUDA with cudaFree(0), and no change of allocator saves that time.
            const bool startsCuda = call.previous == noIndex && call.edge.kind == Hold::None;
            return call.role == CallRole::Free && !startsCuda && call.time.length() > tolerance::emptyFree;
        });
    }

    /// Whatever does away with a cudaFree does away with the cudaMalloc before it, and the one after the
    /// last.
    void claimRest(Claims& claims) override
    {
        std::vector<CommandIndex> nextFree(m_graph.program.threadCount, noIndex);
        for (const CommandIndex index : claims.notableCalls()) {
            if (claims.ownerOfCall(index) == m_cause)
                nextFree[m_graph.command(index).thread] = index;
        }
        for (const CommandIndex index : claims.notableCalls() | std::views::reverse) {
            CommandIndex& free = nextFree[m_graph.command(index).thread];
            if (claims.ownerOfCall(index) == m_cause) {
                free = index;
            } else if (m_graph.calls[index].role == CallRole::Malloc && free != noIndex &&
                       claims.ownerOfCall(index) != Cause::RepeatedSetup && !m_graph.startsCuda(index)) {
                claims.ownCall(m_cause, index);
                claims.blame(claims.blameOf(free).value_or(m_cause), index, claims.leaderOf(free));
            }
        }
        blameLastFrees(claims, CallRole::Free);
    }

    Wait waitIn(CommandIndex index) const override
    {
        // An allocation's time is its own, whatever work happened to end with it.
        Wait wait = Rule::waitIn(index);
        wait.basis = m_graph.calls[index].role == CallRole::Malloc ? Basis::Recorded : wait.basis;
        return wait;
    }

    std::size_t occurrences(const Waits& waits) const override { return pairsIn(waits, CallRole::Free); }
    void describe(Words& words) const override;

private:
    /// Whether a stream-ordered pool can stand in for every allocation.
    bool allocatesPlainly(std::span<const CommandIndex> calls) const
    {
        return std::ranges::all_of(calls, [this](CommandIndex index) {
            const CallNode& call = m_graph.calls[index];
            const std::string_view name = m_graph.trace->name(call.span);
            return (call.role != CallRole::Malloc && call.role != CallRole::Free) || name == "cudaMalloc" ||
                   name == "cudaFree";
        });
    }
};

void DeviceFree::describe(Words& words) const
{
    const CallNode& call = m_graph.calls[words.command];
    const bool waited = std::ranges::any_of(words.tally.longest, [&](const Wait& wait) {
        return m_graph.calls[wait.node.index].edge.from != noIndex &&
               wait.length * tolerance::muchLonger >= words.lead.length;
    });
    words.finding.title = waited ? "cudaFree waits for the whole device"
                                 : "cudaMalloc and cudaFree keep the host from issuing work";
    words.finding.summary = fmt::format("Allocating and freeing device memory {}. The longest call was {}.{}",
                                        words.heldHost(), words.callInContext(), words.longestWait());
    words.finding.ordering =
        "cudaFree made sure that no stream still used the memory. cudaFreeAsync orders only its own "
        "stream: make that one wait for any other that uses the buffer.";
    if (!waited && call.role == CallRole::Free && call.time.length() >= tolerance::libraryStartUp) {
        words.finding.title = "A library starts up inside cudaFree";
        words.finding.ordering.clear();
        words.advise(
            "A cudaFree this long with the GPU idle is a library starting up. Start it before the time "
            "that matters, by making its handle or by a warm-up whose effects you undo.",
            &libraryLoadCode);
    } else if (words.isIn("thrust::")) {
        adviseOnThrust(words, true);
    } else if (words.library == Library::PyTorch) {
        words.finding.ordering = "Other programs could use the memory that was given back.";
        words.advise(
            "PyTorch frees to the driver only in empty_cache(), or when it runs out of memory and retries. "
            "Take empty_cache() out of the loop. If num_alloc_retries grows in torch.cuda.memory_stats(), "
            "use less memory instead.");
    } else if (words.library == Library::CuPy) {
        words.finding.ordering = "Other programs could use the memory that was given back.";
        words.advise(
            "CuPy frees to the driver in free_all_blocks(), when it runs out of memory, or when its pool is "
            "off. Leave the pool on, and take free_all_blocks() out of the loop.");
    } else if (allocatesPlainly(words.calls)) {
        words.advise("Allocate once and reuse the buffer, or use the stream-ordered allocator.",
                     &plainFreeCode);
    } else {
        words.finding.ordering =
            "Freeing made sure that no stream still used the memory. Give each stream its own "
            "buffer, and wait for that stream before the host touches it.";
        words.advise(
            "Allocate once and reuse the buffer. The stream-ordered allocator cannot stand in for managed "
            "memory, pitched memory or arrays.");
    }
}

} // namespace

STREAMSCOPE_RULE(DeviceFree)

} // namespace streamscope

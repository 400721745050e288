#include "explain/rule.h"

namespace streamscope {
namespace {

const Snippet pinningCode{"pinning",
                          {.cuda = R"(
// With `host` pinned once, before the loop, one for each stream.
issueCopies(host, stream);
cudaEventRecord(copied, stream);
otherWork();
cudaEventSynchronize(copied);  // Only now may the host read or refill it.)",
                           .pyTorch = R"py(
staging = torch.empty(shape, dtype=dtype, pin_memory=True)  # Once.
for batch in batches:
    issue_copies(batch, staging)
    copied = torch.cuda.current_stream().record_event()
    other_work()
    copied.synchronize()  # Only now may the host read or refill staging.
)py"}};

class HostAlloc final : public Rule {
public:
    using Rule::Rule;

    bool joinsOtherCalls() const override { return true; }

    void claim(Claims& claims) override
    {
        claimCalls(claims, [this](CommandIndex index) {
            const CallRole role = m_graph.calls[index].role;
            return (role == CallRole::HostAlloc && !m_graph.startsCuda(index)) || role == CallRole::HostFree;
        });
    }

    /// Pinning once does away with both the allocation and its free, though they are two lines.
    bool isFixedSiteBySite() const override { return false; }

    void claimRest(Claims& claims) override { blameLastFrees(claims, CallRole::HostFree); }

    /// Pinning is slow by itself, whatever work happened to end with it.
    Wait waitIn(CommandIndex index) const override
    {
        return {{NodeKind::Call, index}, m_graph.calls[index].time.length()};
    }

    std::size_t occurrences(const Waits& waits) const override { return pairsIn(waits, CallRole::HostFree); }
    void describe(Words& words) const override;
};

void HostAlloc::describe(Words& words) const
{
    words.finding.title = "Pinned memory is allocated while work waits";
    words.finding.summary = fmt::format("Allocating and freeing pinned memory {}. The longest call was {}.{}",
                                        words.heldHost(), words.callInContext(), words.longestWait());
    words.advise("Pinning is slow, and unpinning waits for the whole device. Pin once and reuse the buffer.",
                 &pinningCode);
    words.finding.ordering =
        "Freeing made sure that no copy still used the buffer. Before the host reads or refills it, "
        "wait for an event recorded after its last copy.";
}

} // namespace

STREAMSCOPE_RULE(HostAlloc)

} // namespace streamscope

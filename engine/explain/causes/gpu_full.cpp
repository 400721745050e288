#include "explain/rule.h"
#include "trace/coverage.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

const Snippet shortKernelBehindCode{"short-kernel-behind",
                                    {.cuda = R"(
int least, greatest;
cudaDeviceGetStreamPriorityRange(&least, &greatest);
cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, greatest);  // Once.
// A new stream waits for nothing. The events keep the kernel's order in its old one.
cudaEventRecord(ready, stream);
cudaStreamWaitEvent(urgent, ready);
kernel<<<grid, block, 0, urgent>>>(device);
cudaEventRecord(done, urgent);
cudaStreamWaitEvent(stream, done);)",
                                     .pyTorch = R"py(
urgent = torch.cuda.Stream(priority=-1)  # Once.
# A new stream waits for nothing. The two waits keep the work's order in its old one.
urgent.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(urgent):
    y = step(x)
torch.cuda.current_stream().wait_stream(urgent)
)py"}};

class GpuFull final : public Rule {
public:
    using Rule::Rule;

    void claim(Claims& claims) override
    {
        for (const WorkIndex index : claims.openWork()) {
            if (m_graph.work[index].edge.kind == LinkKind::Room)
                claims.ownWork(m_cause, index);
        }
        std::vector<Duration> withoutRoom(m_graph.roomWaits.empty() ? 0 : m_graph.work.size());
        for (const RoomWait& wait : m_graph.roomWaits)
            withoutRoom[wait.work] += wait.time.length();
        for (WorkIndex index = 0; index < withoutRoom.size(); ++index) {
            if (withoutRoom[index] > 0ns)
                claims.count(m_cause,
                             {{NodeKind::Work, index}, withoutRoom[index], m_graph.work[index].edge.basis});
        }
    }

    bool hasFix() const override { return false; }
    void fix(Replay&) const override {}

    Duration costWithoutFix() const override
    {
        std::vector<Interval> waits;
        for (const RoomWait& wait : m_graph.roomWaits) {
            if (wait.time.length() > 0ns)
                waits.push_back(wait.time);
        }
        return Coverage{waits}.total();
    }

    void describe(Words& words) const override;
};

void GpuFull::describe(Words& words) const
{
    const WorkIndex known = std::ranges::find(m_graph.roomWaits, words.work, &RoomWait::work)->filler;
    const WorkIndex filler = known == noIndex ? words.work : known;
    const Work& work = m_graph.program.work[filler];
    words.finding.title = "The GPU is full";
    words.finding.summary = fmt::format("Ready kernels had to wait for room on the SMs {}.",
                                        words.tally.count == 1 ? "once" : counted(words.tally.count, "time"));
    if (work.footprint != noIndex) {
        const Footprint& footprint = m_graph.program.footprints[work.footprint];
        words.finding.summary += fmt::format(
            " {} has {}, and the GPU holds {} of them before it runs out of {}.", workLabel(m_graph, filler),
            counted(work.blocks, "block"), footprint.blocksThatFit, nameOf(footprint.limit));
    }
    const auto hasPriority = [this](WorkIndex index) {
        return m_graph.trace->catalog().lane(m_graph.trace->laneId(m_graph.work[index].span)).priority != 0;
    };
    const bool isShort = m_graph.program.work[words.work].duration * tolerance::muchLonger < work.duration;
    if (isShort && (hasPriority(words.work) || hasPriority(filler))) {
        words.advise("The program has set its streams' priorities, so leave them. A running block is never "
                     "interrupted: if the short kernels are urgent, give the long one shorter blocks.");
    } else if (isShort) {
        words.advise(
            "The GPU is busy with useful work, so leave it, unless the short kernels are urgent: then "
            "raise their stream's priority.",
            &shortKernelBehindCode);
        words.finding.ordering =
            "Work that moves to a new stream loses its order with the work in its old one, and "
            "with the default stream. Make each stream wait for the other.";
    } else {
        words.advise(
            "Leave it: the GPU is busy with useful work, and overlap would only make each kernel slower.");
    }
}

} // namespace

STREAMSCOPE_RULE(GpuFull)

} // namespace streamscope

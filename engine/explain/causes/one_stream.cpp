#include "explain/rule.h"

namespace streamscope {
namespace {

const Snippet copyStreamCode{"copy-stream",
                             {.cuda = R"(
// Only if no chunk needs another's result. Each stream has its own buffers, on the
// GPU and pinned on the host, and the chunks are dealt to the streams in turn.
for (int i = 0; i < n; ++i)
    issueCopies(hosts[i % streamCount], streams[i % streamCount]);
cudaDeviceSynchronize();  // Only now may the host read or refill them.)",
                              .pyTorch = R"py(
side = torch.cuda.Stream()  # Once. Each batch is pinned, and stays unchanged.
main = torch.cuda.current_stream()
for batch in batches:
    with torch.cuda.stream(side):
        x = batch.to(device, non_blocking=True)  # Beside the last batch's kernels.
    main.wait_stream(side)
    x.record_stream(main)  # Or its memory could be reused while main reads it.
    use(step(x))
)py"}};

class OneStream final : public Rule {
public:
    using Rule::Rule;

    /// The large copies that could run in a stream of their own, beside their stream's kernels.
    void claimRest(Claims& claims) override
    {
        std::vector<StreamState> streams(m_graph.program.streams.size());
        std::size_t deviceWaits = 0;
        for (const CommandIndex index : m_graph.callIndices()) {
            const HostCommand& command = m_graph.command(index);
            for (WorkIndex work = command.firstWork; work < command.firstWork + command.workCount; ++work) {
                StreamState& stream = streams[m_graph.program.work[work].stream];
                if (std::exchange(stream.deviceWaits, deviceWaits) != deviceWaits)
                    stream.copies.clear();
                take(stream, work);
            }
            // What waits for a copy in its stream would no longer find it there.
            if (command.await == Await::Device) {
                ++deviceWaits;
            } else if (command.stream != noIndex &&
                       (command.await != Await::Nothing || command.action == Action::RecordEvent)) {
                streams[command.stream].copies.clear();
            } else if (command.action == Action::WaitForEvent) {
                streams[command.stream].waitsForEvent = true;
            }
        }
        std::ranges::sort(m_moved);
        for (const WorkIndex index : m_moved)
            claims.count(m_cause,
                         {{NodeKind::Work, index}, m_graph.work[index].time.length(), Basis::Guaranteed});
    }

    /// With two buffers: an upload may run one chunk ahead of the kernels, and a download follows them.
    void fix(Replay& replay) const override
    {
        struct Chunks {
            std::array<StreamSlot, 2> copyStreams{noIndex, noIndex}; ///< Up, and down.
            WorkIndex last = noIndex;                                ///< In the stream itself.
            WorkIndex bufferFreed = noIndex;
            WorkIndex upload = noIndex; ///< That the stream's next work must wait for.
        };
        Program& program = replay.program();
        std::vector<Chunks> streams(m_graph.program.streams.size());
        auto moved = m_moved.begin();
        for (const WorkIndex index : m_graph.workIndices()) {
            Work& work = program.work[index];
            Chunks& chunks = streams[m_graph.program.work[index].stream];
            WorkIndex after = noIndex;
            if (moved == m_moved.end() || *moved != index) {
                after = std::exchange(chunks.upload, noIndex);
                chunks.last = index;
            } else {
                ++moved;
                const bool isUp = isUpload(index);
                if (!isUp)
                    after = chunks.last;
                else if (std::exchange(chunks.upload, index) == noIndex)
                    after = std::exchange(chunks.bufferFreed, chunks.last);
                StreamSlot& own = chunks.copyStreams[isUp ? 0 : 1];
                if (own == noIndex) {
                    own = static_cast<StreamSlot>(program.streams.size());
                    program.streams.push_back({program.gpuOf(index)});
                }
                work.stream = own;
                work.queue = noIndex;
            }
            work.after = work.after == noIndex ? after : work.after;
        }
    }

    void describe(Words& words) const override;

private:
    struct StreamState {
        std::vector<WorkIndex> copies; ///< Since its last kernel, with nothing that waits for them.
        std::size_t deviceWaits = 0;
        bool waitsForEvent = false;
    };

    bool isUpload(WorkIndex index) const
    {
        return m_graph.detailOf(index).direction == CopyDirection::HostToDevice;
    }

    void take(StreamState& stream, WorkIndex index)
    {
        const Work& work = m_graph.program.work[index];
        const bool followsEvent = std::exchange(stream.waitsForEvent, false);
        if (work.kind == SpanKind::Kernel) {
            m_moved.insert(m_moved.end(), stream.copies.begin(), stream.copies.end());
            stream.copies.clear();
        } else if (work.kind == SpanKind::Copy && !work.inGraph && !followsEvent &&
                   work.duration >= tolerance::noticeable && m_graph.busEngineFor(index) != noIndex &&
                   !m_graph.isPageableCopy(index) &&
                   m_graph.command(m_graph.work[index].call).await == Await::Nothing) {
            stream.copies.push_back(index);
        }
    }

    std::vector<WorkIndex> m_moved;
};

void OneStream::describe(Words& words) const
{
    const auto uploads = std::ranges::count_if(m_moved, [this](WorkIndex index) { return isUpload(index); });
    words.finding.title = "Copies and kernels take turns in one stream";
    words.finding.summary =
        fmt::format("A copy kept the kernels of its stream waiting {}. The longest was {}.", words.howOften(),
                    words.subject());
    words.advise(
        "Copy in a second stream, into a second buffer, so that the next chunk moves while this one is "
        "computed.",
        words.library != Library::PyTorch || uploads == std::ssize(m_moved) ? &copyStreamCode : nullptr);
    words.assume(
        "A trace cannot show which data a kernel reads. The prediction takes it that an upload needs "
        "nothing from the kernels just before it, and that no kernel needs a download to have ended.");
    words.finding.ordering = "The one stream kept a copy from overwriting a buffer that a kernel still used. "
                             "With two, each kernel "
                             "must wait for its copy, and each copy for the last work that used its buffer.";
}

} // namespace

STREAMSCOPE_RULE(OneStream)

} // namespace streamscope

#include "explain/rule.h"

namespace streamscope {
namespace {

const Snippet sharedByThreadsCode{"shared-by-threads",
                                  {.cuda = R"(
// In every launch and copy. To use another thread's result, wait for an event.
kernel<<<grid, block, 0, cudaStreamPerThread>>>(device);
cudaStreamSynchronize(cudaStreamPerThread);  // Before you hand the result on.)",
                                   .pyTorch = R"py(
own = torch.cuda.Stream()  # Once in each thread.
own.wait_stream(torch.cuda.current_stream())  # Each time, for the work that made x.
with torch.cuda.stream(own):
    y = step(x)
own.synchronize()  # Before x is freed or changed, or y is used outside the block.
)py"}};

const Snippet blockingStreamsCode{"blocking-streams", {.cuda = R"(
cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
// cudaMemcpy, cudaMemset and launches without a stream no longer wait for it, nor it
// for them. Where it needs their result, and likewise the other way round:
cudaEventRecord(ready, cudaStreamLegacy);
cudaStreamWaitEvent(stream, ready);)"}};

bool isAutogradThread(const Graph& graph, CommandIndex index)
{
    const Trace& trace = *graph.trace;
    const SpanId call = graph.calls[index].span;
    const auto isEngine = [&](SpanId id) { return trace.name(id).starts_with("autograd::"); };
    return contains(trace.lane(call).name, "autograd") ||
           std::ranges::any_of(trace.rows(trace.laneId(call)), [&](const Row& row) {
               return std::ranges::any_of(trace.spansIn(row, trace.time(call)), isEngine);
           });
}

/// The work that follows another thread's in the default stream, if those threads run side by side.
/// Threads that take turns in the default stream, like PyTorch's forward and backward passes, lose nothing by
/// it.
std::vector<WorkIndex> sharersIn(const Graph& graph)
{
    const Program& program = graph.program;
    std::vector<WorkIndex> sharers;
    std::size_t handOffs = 0;
    for (const WorkIndex index : graph.workIndices()) {
        const WorkNode& work = graph.work[index];
        if (work.previous == noIndex ||
            program.streams[program.work[index].stream].flavour != StreamFlavour::LegacyDefault)
            continue;
        const CommandIndex earlier = graph.work[work.previous].call;
        if (program.commands[earlier].thread == program.commands[work.call].thread ||
            graph.calls[earlier].span == SpanId::None || graph.calls[work.call].span == SpanId::None)
            continue;
        if (sharers.size() < 8 && (isAutogradThread(graph, earlier) || isAutogradThread(graph, work.call)))
            return {};
        sharers.push_back(index);
        CommandIndex taker = work.call;
        while (program.commands[taker].handedBy == noIndex && graph.calls[taker].previous != noIndex &&
               graph.calls[taker].previous > earlier)
            taker = graph.calls[taker].previous;
        handOffs +=
            program.commands[taker].handedBy != noIndex && graph.calls[taker].previous != noIndex ? 1 : 0;
    }
    return handOffs * 2 < sharers.size() ? sharers : std::vector<WorkIndex>{};
}

class DefaultStream final : public Rule {
public:
    using Rule::Rule;

    void claim(Claims& claims) override
    {
        // A plain cudaMemcpy's fence is a part of that call's wait.
        claimWork(claims, LinkKind::Fence, [this](WorkIndex index) {
            return m_graph.calls[m_graph.work[index].call].role != CallRole::Copy;
        });
        const std::vector<WorkIndex> sharers =
            m_graph.program.threadCount > 1 ? sharersIn(m_graph) : std::vector<WorkIndex>{};
        m_isShared = !sharers.empty();
        for (const WorkIndex index : sharers) {
            if (m_graph.work[index].edge.kind == LinkKind::Stream && !claims.ownerOfWork(index)) {
                claims.ownWork(m_cause, index);
                claims.count(m_cause, {{NodeKind::Work, index},
                                       m_graph.work[index].ready - m_graph.launchOf(index),
                                       Basis::Guaranteed});
            }
        }
    }

    /// A fence that held nothing up may do so once another cause is fixed.
    void claimRest(Claims& claims) override
    {
        const bool fences = std::ranges::any_of(m_graph.program.streams, [](const StreamSpec& stream) {
            return stream.flavour == StreamFlavour::Blocking || stream.flavour == StreamFlavour::PerThread;
        });
        if (!fences && !m_isShared)
            return;
        for (const WorkIndex index : m_graph.workIndices()) {
            if (m_graph.flavourOf(index) == StreamFlavour::LegacyDefault && !claims.ownerOfWork(index))
                claims.count(m_cause, {{NodeKind::Work, index}});
        }
    }

    void fix(Replay& replay) const override
    {
        Rule::fix(replay);
        // A program that leaves the default stream must name a stream for these too, or they would race.
        replay.moveAllPlainCopies();
        for (StreamSpec& stream : replay.program().streams)
            stream.flavour = StreamFlavour::NonBlocking;
        if (m_isShared)
            giveEachThreadAStream(replay.program());
    }

    void describe(Words& words) const override;

private:
    void giveEachThreadAStream(Program& program) const
    {
        std::map<std::pair<StreamSlot, std::uint32_t>, StreamSlot> ownStreams;
        std::map<StreamSlot, std::uint32_t> firstUsers;
        const auto isLegacy = [this](StreamSlot slot) {
            return slot != noIndex && m_graph.program.streams[slot].flavour == StreamFlavour::LegacyDefault;
        };
        const auto ownStream = [&](StreamSlot slot, std::uint32_t thread) {
            if (firstUsers.try_emplace(slot, thread).first->second == thread)
                return slot;
            const auto [own, isNew] = ownStreams.try_emplace({slot, thread}, program.streams.size());
            if (isNew)
                program.streams.push_back(program.streams[slot]);
            return own->second;
        };
        for (HostCommand& command : program.commands) {
            if (isLegacy(command.stream)) {
                command.stream = ownStream(command.stream, command.thread);
                command.follows = command.await == Await::Stream ? noIndex : command.follows;
            }
            for (std::uint32_t offset = 0; offset < command.workCount; ++offset) {
                Work& work = program.work[command.firstWork + offset];
                if (isLegacy(work.stream)) {
                    work.stream = ownStream(work.stream, command.thread);
                    work.queue = command.follows = noIndex;
                }
            }
        }
    }

    bool m_isShared = false; ///< By threads that run side by side.
};

void DefaultStream::describe(Words& words) const
{
    if (m_isShared) {
        words.finding.title = "Threads share the default stream";
        words.finding.summary =
            fmt::format("Work from several threads went to the legacy default stream, and waited there "
                        "for another thread's work {}.",
                        words.howOften());
        words.advise("Give each thread a stream of its own.", &sharedByThreadsCode);
    } else {
        words.finding.title = "The default stream fences the other streams";
        words.finding.summary =
            fmt::format("Work in the legacy default stream waits for every blocking stream, and they "
                        "wait for it. That held work {}. The longest: {} waited for {}.",
                        words.howOften(), words.subject(), words.holder());
        words.advise("Name a stream in every launch and copy, or make the other streams non-blocking.",
                     &blockingStreamsCode);
    }
    words.assume(
        "A trace cannot show whether data flows along this order. The prediction takes it that none does.");
    words.finding.ordering =
        "The default stream ordered its work after everything issued before it, and everything later "
        "after it. Where that mattered, record an event and make the other stream wait for it.";
}

} // namespace

STREAMSCOPE_RULE(DefaultStream)

} // namespace streamscope

#include "causality/building/draft.h"
#include "ranks/rank_tolerances.h"

#include <set>

namespace streamscope {
namespace {

/// A graph and its replay take 450 bytes for each kernel, and the ranks that are on time are all alike.
constexpr std::size_t mostKernels = 1'000'000;
constexpr std::size_t fewestRanks = 16;
/// More collectives than a step usually has.
constexpr std::ptrdiff_t mostArrivalsTried = 512;

class CollectiveLinker {
public:
    explicit CollectiveLinker(Draft& draft)
        : m_stop(draft.stop), m_graph(draft.graph), m_program(m_graph.program), m_job(*m_graph.ranks->job)
    {
        for (const Participant& member : m_job.members) {
            m_nodes.emplace_back(member.transfers.size(), noIndex);
            m_isLeftOut.push_back(std::ranges::binary_search(m_graph.leftOut, member.process));
        }
    }

    void run()
    {
        findMembers();
        addNodes();
        std::ranges::for_each(m_job.collectives, [this](const Collective& one) { link(one); });
        if (!m_graph.ranks->late.empty())
            linkThroughMissingRanks(m_graph.ranks->late.front());
        sortBy(m_program.seats, std::mem_fn(&Seat::work), m_stop);
        for (const TransferNode& node : m_graph.transfers)
            m_program.work[node.work].duration = m_graph.work[node.work].time.end - node.released;
    }

private:
    void findMembers()
    {
        std::map<std::pair<ProcessId, DeviceId>, std::uint32_t> members;
        for (const Participant& member : m_job.members)
            members.emplace(std::pair{member.process, member.device}, members.size());
        for (StreamSlot slot = 0; slot < m_graph.streamLanes.size(); ++slot) {
            const Lane& lane = m_graph.trace->catalog().lane(m_graph.streamLanes[slot]);
            m_graph.members[m_program.streams[slot].gpu] =
                members.try_emplace({lane.process, lane.device}, noIndex).first->second;
        }
    }

    void addNodes()
    {
        for (const WorkIndex index : m_graph.workIndices()) {
            throwIfStopped(m_stop);
            if (!m_graph.isCollective(index))
                continue;
            const WorkNode& work = m_graph.work[index];
            const std::uint32_t member = m_graph.members[m_program.gpuOf(index)];
            const TransferRef transfer = m_job.transferOf(member, work.span, m_graph.trace->start(work.span));
            m_nodes[member][transfer.transfer] = static_cast<std::uint32_t>(m_graph.transfers.size());
            m_graph.transfers.push_back({index, transfer, work.time.start});
        }
    }

    /// A wait for a kernel that the trace or the steps lack stays in a kernel's time. One for a rank that was
    /// left out does not, since that rank was itself waiting for one of those that are kept.
    void link(const Collective& collective)
    {
        throwIfStopped(m_stop);
        std::vector<TransferNode*> present;
        Time arrival = Time::min();
        WorkIndex last = noIndex;
        for (const TransferRef part : m_job.partsOf(collective)) {
            const std::uint32_t place = m_nodes[part.member][part.transfer];
            if (place == noIndex && !m_isLeftOut[part.member])
                continue;
            const WorkIndex work =
                place == noIndex ? noIndex : present.emplace_back(&m_graph.transfers[place])->work;
            if (const Time start = (work == noIndex ? m_job[part].time : m_graph.work[work].time).start;
                start > arrival) {
                arrival = start;
                last = work;
            }
        }
        for (TransferNode* node : present) {
            const bool waits = m_job.waitsIn(collective, node->transfer);
            if (const Time released = std::min(arrival, m_graph.work[node->work].time.end);
                waits && released > node->released) {
                node->released = released;
                node->last = last;
            }
            m_program.work[node->work].meets = true;
            m_program.seats.push_back({node->work, m_meetings, waits});
        }
        m_meetings += present.empty() ? 0 : 1;
    }

    /// A rank that the trace lacks waits for the late one as the others do, and holds up its own groups in
    /// turn. So a kernel that waited for it is let go when the late rank comes to its own like it.
    void linkThroughMissingRanks(std::uint32_t straggler)
    {
        const std::vector<Transfer>& arrivals = m_job.members[straggler].transfers;
        if (m_job.members.size() >= m_job.rankCount)
            return;
        for (TransferNode& node : m_graph.transfers) {
            if (node.transfer.member == straggler || m_job.isFullyMatched(node.transfer))
                continue;
            const Time end = m_graph.work[node.work].time.end;
            const auto from = std::ranges::lower_bound(arrivals, m_job[node.transfer].time.start, {},
                                                       [](const Transfer& one) { return one.time.start; });
            const auto until = from + std::min(arrivals.end() - from, mostArrivalsTried);
            const auto alike = std::find_if(from, until, [&](const Transfer& one) {
                return m_job.members[straggler].kinds[one.kind].agreesWith(m_job.kindOf(node.transfer));
            });
            const std::uint32_t place =
                alike == until ? noIndex : m_nodes[straggler][alike - arrivals.begin()];
            if (place == noIndex)
                continue;
            const WorkIndex late = m_graph.transfers[place].work;
            const Time arrival = m_graph.work[late].time.start;
            if (arrival < node.released + tolerance::waitForPeer || arrival > end)
                continue;
            node.released = arrival;
            node.last = late;
            m_program.work[node.work].meets = m_program.work[late].meets = true;
            m_program.seats.push_back({node.work, m_meetings, true});
            m_program.seats.push_back({late, m_meetings++, false});
        }
    }

    std::stop_token m_stop;
    Graph& m_graph;
    Program& m_program;
    const Job& m_job;
    std::vector<std::vector<std::uint32_t>>
        m_nodes; ///< For each member's transfers, their places in the graph.
    std::vector<bool> m_isLeftOut;
    std::uint32_t m_meetings = 0;
};

/// A rank whose file begins late was in no pause until then, and must not keep the others waiting for one.
void skipUnrecordedStarts(Graph& graph)
{
    std::map<ProcessId, Duration> unrecorded;
    for (std::size_t member = 0; member < graph.ranks->members.size(); ++member) {
        if (const Time start = graph.ranks->members[member].recorded.start; start > graph.wall.start)
            unrecorded[graph.ranks->job->members[member].process] = start - graph.wall.start;
    }
    if (unrecorded.empty())
        return;
    const auto shorten = [&](Duration& time, CommandIndex call) {
        if (const auto own = unrecorded.find(graph.processOf(call)); own != unrecorded.end())
            time -= std::min(time, own->second);
    };
    for (const CommandIndex index : graph.callIndices()) {
        if (graph.calls[index].previous == noIndex)
            shorten(graph.program.commands[index].gap, index);
    }
    for (const WorkIndex index : graph.workIndices()) {
        if (graph.work[index].previous == noIndex)
            shorten(graph.program.work[index].delay, graph.work[index].call);
    }
}

} // namespace

void chooseRanks(Draft& draft)
{
    Graph& graph = draft.graph;
    graph.ranks = rankTimesOf(*graph.trace, graph.steps, draft.stop);
    if (!graph.ranks)
        return;
    // After the late ones come the lowest ranks, whose groups tie all the others together.
    std::set<ProcessId> kept;
    std::set<ProcessId> others;
    if (graph.steps)
        kept.insert(graph.steps->process);
    // Late ranks are told from one that is on time, and so many may be late that they fill the graph.
    if (graph.ranks->late.size() > 1)
        kept.insert(graph.ranks->job->members[graph.ranks->typical()].process);
    for (std::size_t kernels = 0; const std::uint32_t member : graph.ranks->latestFirst()) {
        kernels += graph.ranks->members[member].kernels;
        (kernels <= mostKernels || kept.size() < fewestRanks ? kept : others)
            .insert(graph.ranks->job->members[member].process);
    }
    std::ranges::set_difference(others, kept, std::back_inserter(graph.leftOut));
}

void addCollectives(Draft& draft)
{
    draft.graph.members.assign(draft.graph.program.gpus.size(), noIndex);
    if (!draft.graph.ranks)
        return;
    CollectiveLinker{draft}.run();
    skipUnrecordedStarts(draft.graph);
}

} // namespace streamscope

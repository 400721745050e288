#include "explain/rule.h"
#include "trace/coverage.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;

const Snippet shortCopyBehindCode{"short-copy-behind", {.cuda = R"(
// Each in the stream that it had, and after the work that fills its source.
cudaMemcpyAsync(smallTo, smallFrom, smallBytes, cudaMemcpyDefault, urgent);
cudaMemcpyAsync(largeTo, largeFrom, largeBytes, cudaMemcpyDefault, bulk);)"}};

class CopyEngine final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    void claim(Claims& claims) override
    {
        std::vector<WorkIndex> queued;
        claimWork(claims, LinkKind::Server, [&](WorkIndex index) {
            if (m_graph.work[index].edge.basis == Basis::Recorded)
                queued.push_back(index);
            return true;
        });
        std::ranges::stable_sort(queued, {},
                                 [this](WorkIndex index) { return m_graph.work[index].time.start; });
        for (const WorkIndex index : queued) {
            const auto further = m_longCopyAhead.find(m_graph.work[index].edge.from);
            const WorkIndex ahead =
                further == m_longCopyAhead.end() ? m_graph.work[index].edge.from : further->second;
            const Work& copy = m_graph.program.work[index];
            const Work& other = m_graph.program.work[ahead];
            if (copy.duration * tolerance::muchLonger <= other.duration && copy.stream != other.stream)
                m_longCopyAhead[index] = ahead;
        }
    }

    bool hasFix() const override { return !m_longCopyAhead.empty(); }

    void fix(Replay& replay) const override
    {
        for (const auto& [index, ahead] : m_longCopyAhead) {
            replay.work(index).server = noIndex;
            replay.work(ahead).duration += replay.work(index).duration;
        }
    }

    /// Copies of one size gain nothing by changing places, yet the bus may be what limits the program.
    Duration costWithoutFix() const override
    {
        std::vector<Interval> waits;
        for (const Node node : criticalPathOf(m_graph)) {
            if (node.isWork() && m_claims.ownerOfWork(node.index) == m_cause) {
                const Time ready = m_graph.work[node.index].ready;
                waits.push_back({ready - m_graph.delayOf(node.index), ready});
            }
        }
        const Duration queued = Coverage{waits}.total();
        return ratio(queued, m_graph.wall.length()) >= tolerance::busBound ? queued : 0ns;
    }

    void describe(Words& words) const override;

private:
    std::map<WorkIndex, WorkIndex> m_longCopyAhead; ///< For each short copy that queued behind one.
};

void CopyEngine::describe(Words& words) const
{
    const WorkIndex ahead = m_graph.work[words.work].edge.from;
    const bool sharesEngine = m_graph.detailOf(ahead).direction != m_graph.detailOf(words.work).direction;
    words.finding.summary =
        fmt::format("{} A copy queued {}. The longest: {} was behind {}.",
                    sharesEngine ? "On this machine copies take turns even in opposite directions."
                                 : "Copies in one direction run one at a time.",
                    words.howOften(), words.subject(), words.holder());
    if (words.finding.predictedWall) {
        words.finding.title = "Short copies queue behind long ones";
        words.advise("Issue the short copy first, or cut the long one into pieces.", &shortCopyBehindCode);
    } else {
        words.finding.title = "Copies queue for the copy engine";
        words.advise(sharesEngine
                         ? "The engine is the limit, so more streams will not help. Move fewer bytes, and "
                           "issue every copy in before the first copy out."
                         : "The bus is the limit, so more streams will not help. Move fewer bytes, or "
                           "keep both directions busy.");
    }
    words.finding.ordering =
        "A copy that is issued earlier must still follow the work that fills its source, and "
        "the work that last read its destination.";
}

} // namespace

STREAMSCOPE_RULE(CopyEngine)

} // namespace streamscope

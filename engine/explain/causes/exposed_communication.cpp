#include "base/quantile.h"
#include "explain/rule.h"
#include "ranks/rank_tolerances.h"
#include "trace/coverage.h"

#include <set>

namespace streamscope {
namespace {

/// A communication kernel that moved data while its GPU computed nothing.
struct Exposure {
    const TransferNode* node = nullptr;
    Duration time{};
};

/// The exposed kernels of one sort, on all ranks.
struct Traffic {
    CommunicationLibrary library = CommunicationLibrary::Nccl;
    Exchange exchange = Exchange::Unknown;
    Duration exposed{};
    Duration unsplit{};         ///< The part of that which may hold waits for ranks that the trace lacks.
    Duration inComputeStream{}; ///< The part in a stream that runs the compute too.
    std::vector<Duration> moving;
    std::vector<Bytes> sizes; ///< Where known.
    double busBytes = 0;
    Duration busTime{}; ///< Of those that count towards `busBytes`.
    std::set<std::uint32_t> members;
};

/// The bytes over each rank's link for each byte of a message, as nccl-tests reckons bus bandwidth.
double busFactor(Exchange exchange, double ranks)
{
    switch (exchange) {
    case Exchange::AllReduce: return 2 * (ranks - 1) / ranks;
    case Exchange::Broadcast:
    case Exchange::Reduce:
    case Exchange::SendReceive: return 1;
    default: return (ranks - 1) / ranks;
    }
}

void addTo(Duration& sum, Duration time)
{
    sum += std::min(time, Duration::max() / 2 - sum);
}

class ExposedCommunication final : public Rule {
public:
    using Rule::Rule;

    bool serializes() const override { return false; }

    void claimRest(Claims& claims) override
    {
        if (m_graph.transfers.empty())
            return;
        std::vector<std::vector<Interval>> kernels(m_graph.program.gpus.size());
        m_computeInStreams.resize(m_graph.program.streams.size());
        for (const WorkIndex index : m_graph.workIndices()) {
            if (m_graph.program.work[index].kind == SpanKind::Kernel && !m_graph.isCollective(index)) {
                kernels[m_graph.program.gpuOf(index)].push_back(m_graph.work[index].time);
                m_computeInStreams[m_graph.program.work[index].stream] += m_graph.work[index].time.length();
            }
        }
        std::ranges::transform(kernels, std::back_inserter(m_compute),
                               [](const auto& own) { return Coverage{own}; });
        for (const TransferNode& node : m_graph.transfers) {
            const Interval moving{node.released, m_graph.work[node.work].time.end};
            const Duration exposed =
                moving.length() - m_compute[m_graph.program.gpuOf(node.work)].within(moving);
            if (exposed > Duration{}) {
                m_exposures.push_back({&node, exposed});
                claims.count(m_cause, {{NodeKind::Work, node.work}, exposed});
            }
        }
    }

    void fix(Replay& replay) const override
    {
        for (const auto [node, time] : m_exposures)
            replay.work(node->work).duration = std::max(replay.work(node->work).duration - time, Duration{});
    }

    void describe(Words& words) const override;

private:
    Traffic largestTraffic() const;
    void add(Traffic& traffic, Exposure exposure) const;
    std::string adviceOn(const Traffic& traffic, bool areManyAndSmall, Library library) const;

    std::vector<Exposure> m_exposures;
    std::vector<Coverage> m_compute; ///< For each GPU.
    std::vector<Duration> m_computeInStreams;
};

void ExposedCommunication::add(Traffic& traffic, Exposure exposure) const
{
    const Job& job = *m_graph.ranks->job;
    const auto& [work, transfer, released, last] = *exposure.node;
    const TransferKind& kind = job.kindOf(transfer);
    const Duration moving = m_graph.work[work].time.end - released;
    const Duration computeInStream = m_computeInStreams[m_graph.program.work[work].stream];
    addTo(traffic.exposed, exposure.time);
    if (!job.isFullyMatched(transfer))
        addTo(traffic.unsplit, exposure.time);
    if (computeInStream > m_compute[m_graph.program.gpuOf(work)].total() / 2)
        addTo(traffic.inComputeStream, exposure.time);
    traffic.moving.push_back(moving);
    traffic.members.insert(transfer.member);
    const auto ranks =
        static_cast<double>(kind.exchange == Exchange::SendReceive ? 2 : job.groupSizeOf(transfer));
    const double bytes = static_cast<double>(kind.bytes.count()) * (kind.areBytesPerRank ? ranks : 1);
    if (bytes > 0)
        traffic.sizes.emplace_back(std::llround(std::min(bytes, 1e18)));
    if (bytes > 0 && ranks > 1) {
        traffic.busBytes += bytes * busFactor(kind.exchange, ranks);
        addTo(traffic.busTime, moving);
    }
}

Traffic ExposedCommunication::largestTraffic() const
{
    std::map<std::pair<CommunicationLibrary, Exchange>, Traffic> sorts;
    for (const Exposure exposure : m_exposures) {
        const TransferKind& kind = m_graph.ranks->job->kindOf(exposure.node->transfer);
        add(sorts.try_emplace({kind.library, kind.exchange}, Traffic{kind.library, kind.exchange})
                .first->second,
            exposure);
    }
    Traffic largest =
        std::ranges::max_element(sorts, {}, [](const auto& sort) { return sort.second.exposed; })->second;
    std::ranges::sort(largest.sizes);
    std::ranges::sort(largest.moving);
    return largest;
}

std::string ExposedCommunication::adviceOn(const Traffic& traffic, bool areManyAndSmall,
                                           Library library) const
{
    const auto inPyTorch = [library](std::string_view how) {
        return library == Library::PyTorch ? fmt::format(" ({})", how) : "";
    };
    if (traffic.library == CommunicationLibrary::Custom)
        return "Each layer waits for its own, as in tensor parallelism. Split the layers over fewer GPUs, or "
               "run larger batches.";
    if (traffic.exchange == Exchange::AllToAll)
        return "Split the batch in two, so that one half is computed while the other is exchanged.";
    if (traffic.exchange == Exchange::SendReceive)
        return "Post each receive before its data is needed, in a stream of its own. In a pipeline, use more "
               "micro-batches.";
    if (areManyAndSmall)
        return fmt::format(
            "Each pays a collective's latency for little data. Put them in a few buckets, with one "
            "collective each{}. If each layer needs its own at once, use fewer ranks for a layer.",
            inPyTorch("DistributedDataParallel does, by bucket_cap_mb"));
    if (!traffic.sizes.empty() && traffic.sizes.back() < tolerance::tinyMessage)
        return "So little data is all latency. Do it less often, or only where its result is needed, as for "
               "a logged loss.";
    Duration compute{};
    for (const Coverage& own : m_compute)
        addTo(compute, own.total());
    const bool isAllReduce = traffic.exchange == Exchange::AllReduce;
    const std::string less =
        fmt::format("send less: a smaller type{}, or less often{}",
                    isAllReduce ? inPyTorch("DDP's bf16_compress_hook") : "",
                    isAllReduce ? inPyTorch("gradients accumulated under no_sync()") : "");
    if (compute < traffic.exposed / 2)
        return fmt::format(
            "There is too little compute to hide it, so {}. If nccl-tests gives more bus bandwidth "
            "on these machines, NCCL_DEBUG=INFO shows which links the job uses.",
            less);
    if (traffic.inComputeStream > traffic.exposed / 2)
        return fmt::format(
            "It takes turns with the compute in one stream. Run it in a stream of its own{}, beside "
            "kernels that do not need its result. Or {}.",
            inPyTorch("async_op=True"), less);
    return fmt::format("Start it sooner{}, and wait only where its result is needed. Or {}.",
                       isAllReduce                               ? inPyTorch("a smaller bucket_cap_mb")
                       : traffic.exchange == Exchange::AllGather ? inPyTorch("FSDP's prefetching")
                                                                 : "",
                       less);
}

std::string sizesText(std::span<const Bytes> sizes)
{
    if (sizes.empty())
        return {};
    const std::string least = formatBytes(sizes.front());
    const std::string most = formatBytes(sizes.back());
    return least == most ? " of " + least : fmt::format(" of {} to {}", least, most);
}

void ExposedCommunication::describe(Words& words) const
{
    const Traffic traffic = largestTraffic();
    const std::int64_t steps = m_graph.steps ? std::ssize(m_graph.steps->steady) : 1;
    const std::int64_t shares = steps * std::ssize(traffic.members);
    const auto count = static_cast<std::size_t>(
        std::max<std::int64_t>((std::ssize(traffic.moving) + shares / 2) / shares, 1));
    const bool isSplit = traffic.unsplit < traffic.exposed / 2;
    const bool areSmall = traffic.sizes.empty()
                              ? traffic.moving[traffic.moving.size() / 2] < tolerance::briefCollective
                              : traffic.sizes[traffic.sizes.size() / 2] < tolerance::smallMessage;
    const std::string what =
        fmt::format("{}{}{}{}",
                    counted(count, nameOf(traffic.exchange),
                            traffic.exchange == Exchange::SendReceive ? "sends or receives" : ""),
                    sizesText(traffic.sizes), m_graph.steps ? " a step" : "",
                    traffic.busTime == Duration{} || traffic.sizes.back() < tolerance::tinyMessage
                        ? ""
                        : fmt::format(", at a bus bandwidth of {}{:.3g} GB/s", isSplit ? "" : "at least ",
                                      traffic.busBytes / static_cast<double>(traffic.busTime.count())));
    constexpr std::string_view cannotTell =
        "Without the other ranks' kernels, waiting for them and moving data cannot be told apart.";
    words.finding.title = "Communication runs while no compute does";
    words.finding.summary =
        fmt::format("On each rank, most is in {}: {}{} with no compute beside it. {}", what,
                    formatDuration(traffic.exposed / shares), m_graph.steps ? " a step" : "",
                    isSplit ? "That is moving data, without the waits for the last rank." : cannotTell);
    words.advise(fmt::format(
        "Most is in {}. {}{}", what,
        adviceOn(traffic, areSmall && count >= tolerance::manyCollectives, words.library),
        isSplit ? "" : fmt::format(" {} Open all ranks' files together to see if one is late.", cannotTell)));
    words.assume(
        "The prediction is for that time gone altogether, which is the most that any change can gain.");
    words.finding.ordering =
        "A kernel that reads a collective's result, or writes its input, must still wait for it.";
}

} // namespace

STREAMSCOPE_RULE(ExposedCommunication)

} // namespace streamscope

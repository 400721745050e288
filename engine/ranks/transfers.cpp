#include "ranks/transfers.h"

#include "base/quantities.h"
#include "base/sorting.h"
#include "base/text.h"
#include "ranks/process_ranks.h"
#include "ranks/rank_tolerances.h"
#include "trace/arguments.h"
#include "trace/trace_builder.h"

#include <fmt/format.h>

#include <charconv>
#include <deque>
#include <map>

namespace streamscope {
namespace {

/// What a kernel's or a range's arguments say of one call of a communication library.
struct Request {
    TransferKind kind;
    std::optional<std::uint32_t> source;
    std::optional<std::uint32_t> destination;
    std::optional<std::uint32_t> ownRank;

    bool needsKernel() const { return kind.exchange != Exchange::Unknown && kind.groupSize != 1; }
};

template <typename Number>
std::optional<Number> numberIn(std::string_view text)
{
    Number number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

/// Of one of PyTorch's scalar types. 0 for any other name.
double sizeOfType(std::string_view type)
{
    constexpr auto sizes = std::to_array<std::pair<std::string_view, double>>({{"Float8", 1},
                                                                               {"Float4", 1},
                                                                               {"Byte", 1},
                                                                               {"Char", 1},
                                                                               {"Bool", 1},
                                                                               {"Half", 2},
                                                                               {"BFloat16", 2},
                                                                               {"Short", 2},
                                                                               {"Float", 4},
                                                                               {"Int", 4},
                                                                               {"Long", 8},
                                                                               {"Double", 8},
                                                                               {"ComplexFloat", 8},
                                                                               {"ComplexDouble", 16}});
    const auto* const found =
        std::ranges::find_if(sizes, [type](const auto& size) { return type.starts_with(size.first); });
    return found == sizes.end() ? 0 : found->second;
}

Bytes boundedSize(double bytes)
{
    return Bytes{std::llround(std::min(bytes, static_cast<double>(MagnitudeGuard::largestSize.count())))};
}

Request requestIn(std::string_view text)
{
    std::array<std::string_view, argumentNames.size()> values;
    for (const Argument& argument : argumentsIn(text))
        values.at(argumentIndex(argument.name)) = argument.value;
    const auto value = [&values](std::string_view name) { return values.at(argumentIndex(name)); };
    const auto amount = [&](std::string_view name) {
        return static_cast<double>(numberIn<std::uint64_t>(value(name)).value_or(0));
    };
    Request request{.source = numberIn<std::uint32_t>(value("Src Rank")),
                    .destination = numberIn<std::uint32_t>(value("Dst Rank")),
                    .ownRank = numberIn<std::uint32_t>(value("Group rank"))};
    TransferKind& kind = request.kind;
    kind.exchange = exchangeNamed(value("Collective name"));
    kind.groupSize = numberIn<std::uint32_t>(value("Group size")).value_or(0);
    kind.group = trimmed(fmt::format("{} {}", value("Process Group Name"), value("Process Group Ranks")));
    kind.bytes =
        boundedSize(std::max(amount("In msg nelems"), amount("Out msg nelems")) * sizeOfType(value("dtype")));
    if (amount("Message bytes") > 0) {
        using enum Exchange;
        kind.bytes = boundedSize(amount("Message bytes"));
        kind.areBytesPerRank =
            std::ranges::count(std::array{AllGather, ReduceScatter, AllToAll, Gather, Scatter},
                               kind.exchange) > 0;
    }
    return request;
}

/// Says which calls of a library each of one thread's launches carries out. A launch is inside its call, or
/// follows several where the program grouped them, with a kernel for each communicator.
class RequestQueue {
public:
    RequestQueue(const Trace& trace, const std::map<StringId, Request>& requests)
        : m_trace(trace), m_requests(requests)
    {
    }

    void add(SpanId range) { m_ranges.push_back(range); }
    void close(const std::stop_token& stop)
    {
        sortBy(m_ranges, [this](SpanId id) { return m_trace.start(id); }, stop);
    }

    /// The arguments of each. Launches come in order of time.
    std::vector<StringId> takeAt(Time launch)
    {
        const auto isDue = [&] {
            return m_next < m_ranges.size() && m_trace.start(m_ranges[m_next]) <= launch;
        };
        if (isDue())
            m_pending.clear();
        for (std::map<std::string_view, std::size_t> places; isDue(); ++m_next) {
            const StringId request = m_trace.detail(m_ranges[m_next]).arguments;
            const auto [place, isNew] =
                places.try_emplace(m_requests.at(request).kind.group, m_pending.size());
            (isNew ? m_pending.emplace_back() : m_pending[place->second]).push_back(request);
        }
        if (m_next > 0 && m_trace.end(m_ranges[m_next - 1]) > launch) {
            m_pending.clear();
            return {m_trace.detail(m_ranges[m_next - 1]).arguments};
        }
        if (m_pending.empty())
            return {};
        std::vector<StringId> taken = std::move(m_pending.front());
        m_pending.pop_front();
        return taken;
    }

private:
    const Trace& m_trace;
    const std::map<StringId, Request>& m_requests;
    std::vector<SpanId> m_ranges;
    std::size_t m_next = 0;
    std::deque<std::vector<StringId>> m_pending; ///< For each communicator.
};

class TransferReader {
public:
    TransferReader(const Trace& trace, std::stop_token stop) : m_trace(trace), m_stop(std::move(stop)) {}

    std::vector<Participant> run() &&
    {
        const std::vector<bool> matters = readDetails();
        if (m_kernels.empty())
            return {};
        std::vector<SpanId> kernels;
        for (const SpanId id : m_trace.spanIds()) {
            throwIfStopped(m_stop);
            if (!matters[indexOf(m_trace.detailId(id))])
                continue;
            if (m_trace.kind(id) == SpanKind::Kernel)
                kernels.push_back(id);
            else
                m_queues.try_emplace(m_trace.laneId(id), m_trace, m_requests).first->second.add(id);
        }
        for (RequestQueue& queue : m_queues | std::views::values)
            queue.close(m_stop);
        sortBy(
            kernels, [this](SpanId id) { return std::pair{m_trace.lane(id).process, launchOf(id)}; }, m_stop);
        std::ranges::for_each(kernels, [this](SpanId id) { add(id); });

        std::vector<Participant> participants;
        for (Draft& draft : m_drafts | std::views::values) {
            sortBy(
                draft.participant.transfers,
                [](const Transfer& one) { return std::pair{one.time.start, one.span}; }, m_stop);
            participants.push_back(std::move(draft.participant));
        }
        return participants;
    }

private:
    struct Draft {
        Participant participant;
        /// By the arguments of the kernel or its requests, its name and its operation's.
        std::map<std::vector<StringId>, std::uint32_t> kinds;
    };

    /// For each detail, whether it is a communication kernel's or a request's.
    std::vector<bool> readDetails()
    {
        const Catalog& catalog = m_trace.catalog();
        std::vector<bool> isJudged(catalog.strings().size());
        std::vector<bool> matters;
        for (const SpanDetail& detail : catalog.details()) {
            const std::string_view arguments = catalog.string(detail.arguments);
            if (detail.kind == SpanKind::Kernel && !isJudged[indexOf(detail.name)]) {
                isJudged[indexOf(detail.name)] = true;
                if (const auto kernel = communicationKernelNamed(catalog.string(detail.name)))
                    m_kernels[detail.name] = *kernel;
            }
            const bool isKernel = detail.kind == SpanKind::Kernel && m_kernels.contains(detail.name);
            const bool mayBeRequest =
                detail.kind == SpanKind::Range && arguments.starts_with("Collective name");
            if ((isKernel || mayBeRequest) && !m_requests.contains(detail.arguments))
                m_requests[detail.arguments] = requestIn(arguments);
            matters.push_back(isKernel || (mayBeRequest && m_requests.at(detail.arguments).needsKernel()));
        }
        return matters;
    }

    Time launchOf(SpanId kernel) const
    {
        return m_trace.start(m_trace.callOf(kernel) == SpanId::None ? kernel : m_trace.callOf(kernel));
    }

    std::vector<StringId> requestsOf(SpanId kernel)
    {
        const SpanDetail& detail = m_trace.detail(kernel);
        const SpanId call = m_trace.callOf(kernel);
        const auto queue = call == SpanId::None ? m_queues.end() : m_queues.find(m_trace.laneId(call));
        std::vector<StringId> requests;
        if (queue != m_queues.end() && m_kernels.at(detail.name).library == CommunicationLibrary::Nccl)
            requests = queue->second.takeAt(m_trace.start(call));
        // The requests before a graph's launch were for all that it has captured.
        if (requests.empty() || m_trace.role(call) == CallRole::GraphLaunch ||
            m_requests.at(detail.arguments).kind.exchange != Exchange::Unknown)
            return {detail.arguments};
        return requests;
    }

    /// PyTorch's name for a call, such as "nccl:all_reduce". Some builds of NCCL run every exchange in a
    /// kernel called SendRecv.
    StringId operationAround(SpanId kernel) const
    {
        const SpanId call = m_trace.callOf(kernel);
        if (call == SpanId::None)
            return StringId::Empty;
        for (const Row& row : m_trace.rows(m_trace.laneId(call))) {
            for (const SpanId id : m_trace.spansIn(row, {m_trace.start(call), m_trace.start(call)})) {
                if (m_trace.name(id).starts_with("nccl:") && m_trace.end(id) > m_trace.start(call))
                    return m_trace.detail(id).name;
            }
        }
        return StringId::Empty;
    }

    void add(SpanId kernel)
    {
        throwIfStopped(m_stop);
        const Lane& lane = m_trace.lane(kernel);
        const auto [entry, isNew] = m_drafts.try_emplace({lane.device, lane.process});
        auto& [participant, kinds] = entry->second;
        if (isNew)
            participant = {lane.process, lane.device, rankOf(m_trace.info(), lane.process)};
        std::vector<StringId> key = requestsOf(kernel);
        CommunicationKernel named = m_kernels.at(m_trace.detail(kernel).name);
        const bool isVague = m_requests.at(key.front()).kind.exchange == Exchange::Unknown &&
                             (named.exchange == Exchange::SendReceive || named.exchange == Exchange::Unknown);
        const StringId operation = isVague ? operationAround(kernel) : StringId::Empty;
        key.insert(key.end(), {m_trace.detail(kernel).name, operation});
        const auto [kind, isNewKind] = kinds.try_emplace(key, participant.kinds.size());
        if (isNewKind) {
            if (const Exchange exchange = exchangeNamed(m_trace.catalog().string(operation));
                exchange != Exchange::Unknown)
                named.exchange = exchange;
            participant.kinds.push_back(
                kindOf(named, std::span{key}.first(key.size() - 2), participant.rank));
        }
        participant.transfers.push_back({.time = m_trace.time(kernel),
                                         .span = kernel,
                                         .stream = m_trace.laneId(kernel),
                                         .kind = kind->second,
                                         .released = m_trace.start(kernel)});
    }

    TransferKind kindOf(CommunicationKernel kernel, std::span<const StringId> requests, Rank rank) const
    {
        TransferKind kind = m_requests.at(requests.front()).kind;
        kind.library = kernel.library;
        kind.exchange = kind.exchange == Exchange::Unknown ? kernel.exchange : kind.exchange;
        double sent = 0;
        double received = 0;
        std::size_t sends = 0;
        for (const StringId id : requests) {
            const Request& request = m_requests.at(id);
            (request.source ? received : sent) += static_cast<double>(request.kind.bytes.count());
            sends += request.destination ? 1 : 0;
            // NCCL counts peers within the communicator, and PyTorch within the job.
            const std::uint32_t own =
                request.ownRank.value_or(request.kind.group.starts_with("0x") ? noIndex : indexOf(rank));
            const Route route{request.source.value_or(own), request.destination.value_or(own)};
            if (kind.exchange == Exchange::SendReceive && own != noIndex && route.from != route.to)
                kind.routes.push_back(route);
        }
        kind.bytes = boundedSize(std::max(sent, received));
        // NCCL's users write an all-to-all as a send to each rank.
        if (sends > 2 && sends + 1 >= kind.groupSize && 2 * sends == requests.size()) {
            kind.exchange = Exchange::AllToAll;
            kind.routes.clear();
        }
        return kind;
    }

    const Trace& m_trace;
    std::stop_token m_stop;
    std::map<StringId, CommunicationKernel> m_kernels; ///< By name.
    std::map<StringId, Request> m_requests;            ///< By arguments.
    std::map<LaneId, RequestQueue> m_queues;
    std::map<std::pair<DeviceId, ProcessId>, Draft> m_drafts;
};

} // namespace

bool TransferKind::needsEveryRank() const
{
    return exchange <= Exchange::AllToAll ||
           (exchange == Exchange::SendReceive && bytes >= tolerance::bufferedMessage);
}

bool TransferKind::agreesWith(const TransferKind& other) const
{
    using enum Exchange;
    if (library != other.library || exchange == Unknown || other.exchange == Unknown)
        return library == other.library;
    const bool sizesMayDiffer = exchange == AllToAll || exchange >= Gather || bytes == Bytes{} ||
                                other.bytes == Bytes{} || areBytesPerRank != other.areBytesPerRank;
    return exchange == other.exchange && (sizesMayDiffer || bytes == other.bytes);
}

std::string TransferKind::text() const
{
    return fmt::format("{}{}", nameOf(exchange), bytes > Bytes{} ? " of " + formatBytes(bytes) : "");
}

std::vector<Participant> participantsOf(const Trace& trace, const std::stop_token& stop)
{
    return TransferReader{trace, stop}.run();
}

} // namespace streamscope

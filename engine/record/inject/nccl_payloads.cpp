#include "record/inject/nccl_payloads.h"

#include "base/text.h"
#include "trace/arguments.h"

#include <fmt/format.h>

namespace streamscope {

void NcclPayloads::learn(const NcclFields& fields)
{
    constexpr std::size_t mostCommunicators = 1U << 16U;
    const auto field = [&fields](NcclField which) { return fields.at(indexOf(which)); };
    const auto communicator = field(NcclField::Communicator);
    const auto rank = field(NcclField::Rank);
    const auto count = field(NcclField::RankCount);
    // The range of a split has its parent's rank and count.
    if (!communicator || !rank || !count || *rank >= *count || field(NcclField::Parent))
        return;
    const JobPlace place{static_cast<Rank>(*rank), static_cast<std::uint32_t>(*count)};
    const std::scoped_lock lock{m_mutex};
    // The id is 0 while a communicator that is made in the background has none yet.
    if (m_communicators.size() < mostCommunicators && *communicator != 0) {
        JobPlace& known = m_communicators.try_emplace(*communicator, place).first->second;
        if (known.rank != place.rank) {
            known.rank = Rank::None;
            m_hasSeveralRanks = true;
        }
    }
    if (place.rankCount > m_largest.rankCount)
        m_largest = place;
}

std::string_view NcclPayloads::argumentsOf(std::string_view range, const NcclFields& fields)
{
    const auto communicator = fields.at(indexOf(NcclField::Communicator));
    const auto size = fields.at(indexOf(NcclField::Size));
    const auto peer = fields.at(indexOf(NcclField::Peer));
    if (!size)
        return {};
    JobPlace place;
    if (const std::scoped_lock lock{m_mutex}; communicator && m_communicators.contains(*communicator))
        place = m_communicators.at(*communicator);
    std::string text;
    appendArgument(text, {"Collective name", range});
    if (place.rankCount > 0)
        appendArgument(text, {"Group size", fmt::to_string(place.rankCount)});
    if (peer)
        appendArgument(text, {contains(range, "Recv") ? "Src Rank" : "Dst Rank", fmt::to_string(*peer)});
    if (communicator)
        appendArgument(text, {"Process Group Name", fmt::format("{:#x}", *communicator)});
    appendArgument(text, {"Message bytes", fmt::to_string(*size)});
    if (place.rank != Rank::None)
        appendArgument(text, {"Group rank", fmt::to_string(indexOf(place.rank))});
    const std::string_view kept = m_texts.keep(text);
    return kept == text ? kept : std::string_view{};
}

JobPlace NcclPayloads::place() const
{
    const std::scoped_lock lock{m_mutex};
    return m_hasSeveralRanks ? JobPlace{} : m_largest;
}

} // namespace streamscope

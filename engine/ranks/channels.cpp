#include "ranks/channels.h"

#include <map>

namespace streamscope {

Channels channelsOf(std::span<const Participant> participants)
{
    std::map<std::tuple<bool, std::string_view, Route>, TransferChannel> named;
    Channels channels;
    for (std::uint32_t member = 0; member < participants.size(); ++member) {
        const Participant& participant = participants[member];
        std::vector<std::vector<TransferChannel*>> ofKind;
        for (const TransferKind& kind : participant.kinds) {
            std::vector<TransferChannel*>& own = ofKind.emplace_back();
            for (const Route route : kind.routes)
                own.push_back(
                    &named.try_emplace({true, kind.group, route}, TransferChannel{{}, true}).first->second);
            if (!kind.group.empty() && kind.exchange != Exchange::SendReceive)
                own.push_back(&named[{false, kind.group, {}}]);
        }
        std::map<LaneId, std::vector<std::uint32_t>> unnamed;
        for (std::uint32_t index = 0; const Transfer& transfer : participant.transfers) {
            for (TransferChannel* channel : ofKind[transfer.kind]) {
                if (channel->series.empty() || channel->series.back().member != member)
                    channel->series.push_back({&participant, member});
                channel->series.back().transfers.push_back(index);
            }
            if (const TransferKind& kind = participant.kinds[transfer.kind];
                kind.group.empty() && kind.exchange != Exchange::SendReceive)
                unnamed[transfer.stream].push_back(index);
            ++index;
        }
        // Each is tried against every other, and no real rank has so many.
        constexpr std::size_t mostStreams = 256;
        for (auto& [stream, transfers] : unnamed | std::views::take(mostStreams))
            channels.unnamed.push_back({&participant, member, std::move(transfers)});
    }
    for (auto& [key, channel] : named) {
        if (channel.series.size() > 1)
            channels.named.push_back(std::move(channel));
    }
    return channels;
}

} // namespace streamscope

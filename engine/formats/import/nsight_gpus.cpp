#include "formats/import/nsight_gpus.h"

#include <fmt/format.h>

#include <set>

namespace streamscope {

NsightGpus::NsightGpus(const Database& database, TraceDraft& draft)
{
    DatabaseRow::forEach(database, "TARGET_INFO_CUDA_DEVICE", draft, [&](DatabaseRow& row) {
        if (row("gpuId").integer(-1) < 0 || row("cudaId").isNull())
            return;
        const auto own = static_cast<DeviceId>(row("cudaId").integer());
        const auto real = static_cast<DeviceId>(row("gpuId").integer());
        m_gpus[{static_cast<ProcessId>(row("pid").integer()), own}] = real;
        if (std::optional<DeviceId>& agreed = m_agreed.try_emplace(own, real).first->second; agreed != real)
            agreed.reset();
    });
    if (m_gpus.empty())
        separateWithoutTable(draft);
    for (std::uint32_t index = 0; index < draft.laneCount(); ++index) {
        if (Lane& lane = draft.lane(LaneId{index}); lane.isStream())
            lane.device = gpuOf(lane.process, lane.device);
    }
}

/// Processes that use one number are taken to have a GPU each if the machine has enough.
void NsightGpus::separateWithoutTable(TraceDraft& draft)
{
    std::vector<bool> isUsed(draft.laneCount());
    for (std::size_t index = 0; index < draft.spanCount(); ++index)
        isUsed[indexOf(draft.span(index).lane)] = true;
    std::set<std::pair<ProcessId, DeviceId>> users;
    std::set<DeviceId> numbers;
    for (std::uint32_t index = 0; index < draft.laneCount(); ++index) {
        const Lane& lane = draft.lane(LaneId{index});
        if (isUsed[index] && lane.isStream() && lane.process != ProcessId::Unknown) {
            users.emplace(lane.process, lane.device);
            numbers.insert(lane.device);
        }
    }
    std::set<DeviceId> spare;
    for (const DeviceInfo& listed : draft.info().devices)
        spare.insert(listed.id);
    if (users.size() == numbers.size() || spare.size() == 1)
        return;
    std::erase_if(spare, [&numbers](DeviceId id) { return numbers.contains(id); });
    const bool hasEnough = spare.size() >= users.size() - numbers.size();
    draft.warn(fmt::format(
        "Several processes use one device number, and without TARGET_INFO_CUDA_DEVICE the file "
        "does not say whether it is one GPU. They are taken to {}. A newer Nsight Systems records it.",
        hasEnough ? "have a GPU each, since the machine has enough" : "share it"));
    for (const auto& user : users) {
        if (hasEnough && numbers.erase(user.second) == 0)
            m_gpus[user] = spare.extract(spare.begin()).value();
    }
}

DeviceId NsightGpus::gpuOf(ProcessId process, DeviceId device) const
{
    if (const auto listed = m_gpus.find({process, device}); listed != m_gpus.end())
        return listed->second;
    const auto agreed = m_agreed.find(device);
    return agreed == m_agreed.end() ? device : agreed->second.value_or(device);
}

} // namespace streamscope

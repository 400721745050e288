#include "trace/trace_info.h"

#include <algorithm>

namespace streamscope {

const DeviceInfo* TraceInfo::device(DeviceId id) const
{
    const auto found = std::ranges::find(devices, id, &DeviceInfo::id);
    return found == devices.end() ? nullptr : &*found;
}

std::optional<std::string> TraceInfo::environmentValue(std::string_view name) const
{
    const auto found = std::ranges::find(environment, name, &Setting::key);
    if (found == environment.end())
        return std::nullopt;
    return found->value;
}

} // namespace streamscope

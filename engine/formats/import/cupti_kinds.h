#pragma once

#include "trace/records.h"

// CUPTI's enumerations, which the recorder gets from CUPTI and the importers find in profilers' tables.
// Arrays and static variables are on the device.

namespace streamscope {

/// By CUpti_ActivityMemcpyKind, and from 11 on by Nsight's kinds for unified memory.
constexpr CopyDirection directionOf(std::int64_t kind)
{
    using enum CopyDirection;
    constexpr std::array directions{Unknown,        HostToDevice,   DeviceToHost,   HostToDevice,
                                    DeviceToHost,   DeviceToDevice, DeviceToDevice, DeviceToDevice,
                                    DeviceToDevice, HostToHost,     Peer,           HostToDevice,
                                    DeviceToHost,   DeviceToDevice};
    return kind >= 0 && kind < std::ssize(directions) ? directions.at(kind) : Unknown;
}

/// By CUpti_ActivityMemoryKind.
constexpr MemoryKind memoryKindOf(std::int64_t kind)
{
    using enum MemoryKind;
    constexpr std::array kinds{Unknown, Pageable, Pinned, Device, Device, Managed, Device, Managed};
    return kind >= 0 && kind < std::ssize(kinds) ? kinds.at(kind) : Unknown;
}

/// By CUpti_ActivityStreamFlag.
constexpr StreamFlavour flavourOf(std::int64_t flag)
{
    using enum StreamFlavour;
    constexpr std::array flavours{Unknown, Blocking, NonBlocking, LegacyDefault};
    return flag >= 0 && flag < std::ssize(flavours) ? flavours.at(flag) : Unknown;
}

} // namespace streamscope

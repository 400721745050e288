#pragma once

#include <cstdint>
#include <string_view>

namespace streamscope {

/// What a runtime or driver call is for, from its name. Whether it blocked is another matter:
/// see Trace::isBlocked().
enum class CallRole : std::uint8_t {
    Other,
    Launch,
    GraphLaunch,
    Copy, ///< Without Async in its name.
    CopyAsync,
    Memset,
    HostFunction,
    Malloc,
    Free,
    MallocAsync,
    FreeAsync,
    HostAlloc, ///< Also registering memory.
    HostFree,
    StreamSync,
    EventSync,
    DeviceSync,
    EventRecord,
    StreamWaitEvent,
    Query,
};

/// Without the suffixes that profilers leave on: "__cudaLaunchKernel_ptsz_v13000" is "cudaLaunchKernel".
std::string_view plainCallName(std::string_view name);

CallRole callRoleOf(std::string_view name);

constexpr bool isSynchronize(CallRole role)
{
    return role == CallRole::StreamSync || role == CallRole::EventSync || role == CallRole::DeviceSync;
}

} // namespace streamscope

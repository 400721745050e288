#include "trace/call_roles.h"

#include "base/text.h"

#include <algorithm>
#include <array>

namespace streamscope {
namespace {

struct Rule {
    std::string_view prefix;
    CallRole role;
};

// After the family's prefix. The first prefix that matches decides, so longer ones come first.
constexpr auto rules = std::to_array<Rule>({
    {"LaunchHostFunc", CallRole::HostFunction},
    {"StreamAddCallback", CallRole::HostFunction},
    {"Launch", CallRole::Launch},
    {"GraphLaunch", CallRole::GraphLaunch},
    {"Memcpy", CallRole::Copy},
    {"Memset", CallRole::Memset},
    {"MallocHost", CallRole::HostAlloc},
    {"MemAllocHost", CallRole::HostAlloc},
    {"HostAlloc", CallRole::HostAlloc},
    {"MemHostAlloc", CallRole::HostAlloc},
    {"HostRegister", CallRole::HostAlloc},
    {"MemHostRegister", CallRole::HostAlloc},
    {"FreeHost", CallRole::HostFree},
    {"MemFreeHost", CallRole::HostFree},
    {"HostUnregister", CallRole::HostFree},
    {"MemHostUnregister", CallRole::HostFree},
    {"MallocAsync", CallRole::MallocAsync},
    {"MallocFromPoolAsync", CallRole::MallocAsync},
    {"MemAllocAsync", CallRole::MallocAsync},
    {"MemAllocFromPoolAsync", CallRole::MallocAsync},
    {"FreeAsync", CallRole::FreeAsync},
    {"MemFreeAsync", CallRole::FreeAsync},
    {"Malloc", CallRole::Malloc},
    {"MemAlloc", CallRole::Malloc},
    {"Free", CallRole::Free},
    {"MemFree", CallRole::Free},
    {"StreamSynchronize", CallRole::StreamSync},
    {"EventSynchronize", CallRole::EventSync},
    {"DeviceSynchronize", CallRole::DeviceSync},
    {"ThreadSynchronize", CallRole::DeviceSync},
    {"CtxSynchronize", CallRole::DeviceSync},
    {"EventRecord", CallRole::EventRecord},
    {"StreamWaitEvent", CallRole::StreamWaitEvent},
    {"StreamQuery", CallRole::Query},
    {"EventQuery", CallRole::Query},
});

bool isDecoration(std::string_view suffix)
{
    const bool version = suffix.size() > 1 && suffix.front() == 'v' &&
                         std::ranges::all_of(suffix.substr(1), [](char c) { return c >= '0' && c <= '9'; });
    return version || suffix == "ptsz" || suffix == "ptds";
}

} // namespace

std::string_view plainCallName(std::string_view name)
{
    if (name.starts_with("__cu"))
        name.remove_prefix(2);
    for (std::size_t at = name.rfind('_'); at != std::string_view::npos && isDecoration(name.substr(at + 1));
         at = name.rfind('_'))
        name = name.substr(0, at);
    return name;
}

CallRole callRoleOf(std::string_view name)
{
    name = plainCallName(name);
    // PyTorch's traces from AMD GPUs have HIP's calls, which mirror CUDA's.
    constexpr auto families =
        std::to_array<std::string_view>({"cuda", "cu", "hipExtModule", "hipModule", "hipExt", "hip"});
    const auto* const family =
        std::ranges::find_if(families, [name](auto prefix) { return name.starts_with(prefix); });
    if (family == families.end())
        return CallRole::Other;
    name.remove_prefix(family->size());
    const auto rule =
        std::ranges::find_if(rules, [name](const Rule& r) { return name.starts_with(r.prefix); });
    if (rule == rules.end())
        return CallRole::Other;
    return rule->role == CallRole::Copy && contains(name, "Async") ? CallRole::CopyAsync : rule->role;
}

} // namespace streamscope

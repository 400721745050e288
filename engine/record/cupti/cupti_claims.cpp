#include "record/cupti/cupti_claims.h"

#include "record/cupti/loaded_objects.h"

#include <dlfcn.h>

#include <array>
#include <utility>

namespace streamscope {
namespace {

/// A profiler begins with one of these. Not every one subscribes.
constexpr auto claims = std::to_array({
    "cuptiSubscribe",
    "cuptiSubscribe_v2",
    "cuptiActivityRegisterCallbacks",
    "cuptiActivityRegisterTimestampCallback",
    "cuptiActivitySetAttribute",
    "cuptiActivityEnable",
    "cuptiActivityEnableContext",
    "cuptiActivityEnableAndDump",
    "cuptiSetThreadIdType",
    "cuptiProfilerInitialize",
    "cuptiFinalize",
});

/// None has more arguments than these, and all travel in integer registers.
using Claim = CUptiResult (*)(std::uintptr_t, std::uintptr_t, std::uintptr_t, std::uintptr_t);

std::array<Claim, claims.size()> originals;
void (*beforeClaim)() = nullptr;

template <std::size_t index>
CUptiResult claim(std::uintptr_t first, std::uintptr_t second, std::uintptr_t third, std::uintptr_t fourth)
{
    beforeClaim();
    return originals[index](first, second, third, fourth);
}

template <std::size_t... indices>
constexpr std::array<Claim, claims.size()> replacementsFor(std::index_sequence<indices...> /*all*/)
{
    return {&claim<indices>...};
}

} // namespace

void watchForClaims(const CuptiLibrary& cupti, void (*giveWay)())
{
    constexpr auto replacements = replacementsFor(std::make_index_sequence<claims.size()>{});
    beforeClaim = giveWay;
    std::vector<Diversion> diversions;
    for (std::size_t index = 0; index < claims.size(); ++index) {
        void* function = dlsym(cupti.handle, claims[index]);
        originals[index] = reinterpret_cast<Claim>(function);
        if (function != nullptr)
            diversions.push_back({function, reinterpret_cast<void*>(replacements[index])});
    }
    divert(diversions);
}

} // namespace streamscope

#include "trace/swaps.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace streamscope {
namespace {

std::string joined(SwapSet set, std::string_view separator)
{
    std::vector<std::string_view> names;
    std::ranges::transform(set.list(), std::back_inserter(names), nameOf<Swap>);
    return fmt::to_string(fmt::join(names, separator));
}

} // namespace

SwapWords wordsOf(Swap swap)
{
    switch (swap) {
    case Swap::Cache:
        return {"Device and pinned allocations come from a cache. A free still waits, as it did.", "",
                "allocation of a size that it had freed before"};
    case Swap::KeepPool:
        return {"Stream-ordered pools keep their memory.", "",
                "allocation from a pool that gives its memory back"};
    case Swap::Queues:
        return {"CUDA gets 32 hardware queues.", "", "use of CUDA without a number of queues of its own"};
    case Swap::NoWait:
        return {
            "Device and pinned allocations come from a cache, and a free returns at once.",
            "A free no longer waits for the GPU, so a program that reads results after a free, with no other "
            "wait, reads them too early.",
            "free of device or pinned memory"};
    case Swap::NonBlocking:
        return {"New streams do not fence with the default stream.",
                "Work in the default stream no longer waits for other streams, nor they for it, so a program "
                "that "
                "passes data between them with no event or wait gets wrong results.",
                "blocking stream"};
    }
    return {};
}

SwapSet SwapSet::fromText(std::string_view text)
{
    SwapSet set;
    if (!text.empty()) {
        for (const std::string_view name : split(text, ','))
            set = set.with(parseEnum<Swap>(name, "swap"));
    }
    return set;
}

std::string SwapSet::text() const
{
    return joined(*this, ",");
}

std::string SwapSet::label() const
{
    return empty() ? "as written" : joined(*this, " + ");
}

std::vector<Swap> SwapSet::list() const
{
    std::vector<Swap> swaps;
    std::ranges::copy_if(allSwaps, std::back_inserter(swaps), [this](Swap swap) { return has(swap); });
    return swaps;
}

} // namespace streamscope

#include "ranks/process_ranks.h"

#include <fmt/ranges.h>

#include <charconv>

namespace streamscope {

Rank rankOf(const ProcessInfo& process)
{
    constexpr std::string_view prefix = "rank ";
    const std::string_view name = std::string_view{process.name}.substr(0, process.name.find(':'));
    if (process.rank != Rank::None || !name.starts_with(prefix))
        return process.rank;
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), number);
    return error == std::errc{} && end == name.end() ? Rank{number} : Rank::None;
}

Rank rankOf(const TraceInfo& info, ProcessId process)
{
    const auto known = std::ranges::find(info.processes, process, &ProcessInfo::id);
    return known == info.processes.end() ? Rank::None : rankOf(*known);
}

std::string ranksText(std::vector<Rank> ranks)
{
    constexpr std::size_t mostListed = 8;
    std::ranges::sort(ranks);
    std::vector<std::string> items;
    std::size_t first = 0;
    while (first < ranks.size() && items.size() < mostListed) {
        std::size_t last = first;
        while (last + 1 < ranks.size() && indexOf(ranks[last + 1]) == indexOf(ranks[last]) + 1)
            ++last;
        last = last == first + 1 ? first : last;
        items.push_back(last == first ? fmt::to_string(indexOf(ranks[first]))
                                      : fmt::format("{} to {}", indexOf(ranks[first]), indexOf(ranks[last])));
        first = last + 1;
    }
    if (first < ranks.size())
        items.push_back(fmt::format("{} more", ranks.size() - first));
    if (items.size() < 2)
        return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", fmt::join(items, ""));
    return fmt::format("ranks {} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

} // namespace streamscope

#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace streamscope {

/// Calls `action` with each index below `count`, on all cores, the caller's among them. Once one has thrown
/// no more are begun, and an exception is thrown on.
template <typename Action>
void forEachInParallel(std::size_t count, Action action)
{
    std::atomic<std::size_t> next = 0;
    const auto takeTurns = [&] {
        try {
            for (std::size_t index = next++; index < count; index = next++)
                action(index);
        } catch (...) {
            next = count;
            throw;
        }
    };
    std::vector<std::future<void>> helpers;
    // Where the system refuses another thread, the caller takes its turns.
    while (helpers.size() + 1 < std::min<std::size_t>(count, std::thread::hardware_concurrency()))
        helpers.push_back(std::async(std::launch::async | std::launch::deferred, takeTurns));
    takeTurns();
    for (std::future<void>& helper : helpers)
        helper.get();
}

/// Begins a pass over so many items on another core. A short one, or one for which the system refuses a
/// thread, runs once its result is asked for.
template <typename Pass>
auto beside(std::size_t itemCount, Pass pass)
{
    constexpr std::size_t fewestWorthAThread = 200'000;
    return std::async(itemCount < fewestWorthAThread ? std::launch::deferred
                                                     : std::launch::async | std::launch::deferred,
                      std::move(pass));
}

} // namespace streamscope

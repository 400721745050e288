#include "record/swap/swapped_process.h"

#include <pthread.h>

#include <cstdlib>
#include <memory>

namespace streamscope {
namespace {

constinit SwapBoard theBoard;
constinit std::atomic<SwappedProcess*> theProcess = nullptr;

/// Of SwapSet::text(). No name is part of another.
SwapSet swapsNamedIn(std::string_view text)
{
    SwapSet swaps;
    for (const Swap swap : allSwaps)
        swaps = text.find(nameOf(swap)) != std::string_view::npos ? swaps.with(swap) : swaps;
    return swaps;
}

[[gnu::constructor]] void start()
{
    const auto startAfresh = [] {
        theProcess = nullptr;
        theBoard.clearCounts();
        theBoard.setObserver(nullptr);
    };
    const char* names = std::getenv(swapsVariable);
    if (pthread_atfork(nullptr, nullptr, startAfresh) == 0 && names != nullptr)
        theBoard.set(swapsNamedIn(names));
}

void setSwaps(SwapSet swaps)
{
    theBoard.set(swaps);
    if (SwappedProcess* process = theProcess)
        process->cache.noteLevel();
}

bool takeLevel(CacheLevel* level)
{
    SwappedProcess* process = theProcess;
    const std::optional<CacheLevel> oldest = process != nullptr ? process->cache.takeLevel() : std::nullopt;
    *level = oldest.value_or(CacheLevel{});
    return oldest.has_value();
}

} // namespace

SwappedProcess& SwappedProcess::current()
{
    SwappedProcess* process = theProcess;
    if (process != nullptr)
        return *process;
    // Without a lock, since this takes the loader's.
    auto made = std::make_unique<SwappedProcess>(theBoard);
    return theProcess.compare_exchange_strong(process, made.get()) ? *made.release() : *process;
}

extern "C" constinit const SwapControl streamscopeSwapControl{
    setSwaps, [](Swap swap) { return theBoard.countsOf(swap); }, takeLevel,
    [](CallObserver observer) { theBoard.setObserver(observer); }};

} // namespace streamscope

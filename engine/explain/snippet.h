#pragma once

#include "explain/cause.h"

// The code that findings print. Each snippet is safe as written, or states its condition in a comment. The
// tests compile the C++ ones and run the Python ones, so a finding prints no code that is not in this table.
namespace streamscope {

/// What a program is written in.
enum class Library : std::uint8_t {
    Unknown,
    CudaRuntime, ///< C++.
    PyTorch,
    Jax,
    CuPy,
    Shell, ///< Of a snippet only: it suits any program.
};
constexpr auto namesOf(Library)
{
    return nameList("unknown", "cuda", "pytorch", "jax", "cupy", "shell");
}

/// What a trace must show, besides the cause, for a snippet to apply.
enum class Evidence : std::uint8_t {
    None, ///< Too little for any snippet.
    Synchronize,
    ValueRead,
    Mask,
    ThrustPolicy,
    ThrustScratch,
    DeviceVector,
    Upload,
    Download,
    BothWays,
    PlainFree, ///< Of memory from cudaMalloc, which a stream-ordered pool can stand in for.
    Pinning,
    DefaultThreshold,
    SharedByThreads,
    BlockingStreams,
    EventChain,
    Callback,
    FirstLaunch,
    LibraryLoad,
    LaunchesBlock,
    ShortKernels,
    StreamByStream,
    DefaultQueues,
    ShortCopyBehind,
    ShortKernelBehind,
    Pause,
    DataLoader,
};
constexpr auto namesOf(Evidence)
{
    return nameList("none", "synchronize", "value-read", "mask", "thrust-policy", "thrust-scratch",
                    "device-vector", "upload", "download", "both-ways", "plain-free", "pinning",
                    "default-threshold", "shared-by-threads", "blocking-streams", "event-chain", "callback",
                    "first-launch", "library-load", "launches-block", "short-kernels", "stream-by-stream",
                    "default-queues", "short-copy-behind", "short-kernel-behind", "pause", "data-loader");
}

struct Snippet {
    CauseSet causes;
    Library library;
    Evidence evidence;
    std::string_view text; ///< Whole statements, on lines of up to 85 characters.
};

std::span<const Snippet> allSnippets();

/// Empty where there is none.
std::string_view snippetFor(Cause cause, Library library, Evidence evidence);

// The table's parts.
std::vector<Snippet> cudaSnippets();
std::vector<Snippet> pythonSnippets();

} // namespace streamscope

#pragma once

#include "inject/selection.h"

#include <atomic>

namespace streamscope {

/// What the recorder knows from its first moment in a process, which NVTX may bring before CUDA starts.
struct ProcessState {
    explicit ProcessState(RecorderBrief given) : brief(std::move(given)), selection(brief) {}

    /// Null unless a collector started this program. It is never destroyed. A forked child gets a fresh one,
    /// since it has neither the recorder's thread nor the threads that may hold its locks.
    static ProcessState* current();

    RecorderBrief brief;
    Selection selection;
    /// Somebody collects the threads' logs.
    std::atomic<bool> recording = false;
    /// The connection to the collector, which a forked child must not hold open.
    std::atomic<int> socket = -1;
};

} // namespace streamscope

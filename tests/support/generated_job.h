#pragma once

#include "base/units.h"

#include <filesystem>
#include <functional>

namespace streamscope::test {

/// A training job on ideal GPUs, with times in microseconds. In each step a rank loads a batch, runs its
/// layers, all-reduces with the ranks that hold the same part of the model, and synchronizes.
struct JobPlan {
    using ByRankAndStep = std::function<double(int rank, int step)>;

    int ranks = 4;
    int steps = 6;
    /// So many neighbours share each layer, and all-reduce after it.
    int tensorRanks = 1;
    /// Each rank is a stage, which receives from the one before it and sends to the next.
    bool isPipeline = false;
    bool averagesGradients = true; ///< Without that, only neighbours meet.
    bool broadcasts = false;       ///< Before the layers, and so little that no rank waits for another.
    int layers = 2;
    int kernelsInLayer = 3;
    double kernel = 2000;
    double moving = 150;
    double lastEnds = 0;  ///< A collective's kernels end up to so much apart.
    double jitter = 0.02; ///< As a share of each time.
    unsigned seed = 1;

    ByRankAndStep delay = [](int, int) { return 0; }; ///< In load_batch().
    ByRankAndStep syncs = [](int, int) { return 0; }; ///< After it, each of a tiny kernel.
    ByRankAndStep slowness = [](int, int) { return 1; };
    std::function<bool(int rank, int step)> isRecorded = [](int, int) { return true; };
    std::function<std::int64_t(int rank)> clockError = [](int) { return 0; };
    int gradients = 1'000'000;
    bool namesGroups = true;
    ByRankAndStep saving = [](int, int) { return 0; }; ///< In save_checkpoint(), at the end of a step.
    bool overlapsGradients = false; ///< Each layer's are averaged in a second stream, beside the next layer.
    int slowLayer = -1;             ///< The only one that `slowness` is for. Negative: all.
};

/// Writes rankN.json for each rank, as PyTorch's profiler would. Returns the time of a mean step.
Duration writeJob(const JobPlan& plan, const std::filesystem::path& folder);

} // namespace streamscope::test

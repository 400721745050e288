#pragma once

#include "steps/rank_times.h"

namespace streamscope {

/// Something that a slow step has more of than the others have.
struct Surplus {
    enum class Kind : std::uint8_t {
        MoreWork,   ///< GPU work that the others lack.
        LongerWork, ///< The same GPU work, as with a larger batch.
        Calls,      ///< CUDA calls that did not wait for the GPU.
        HostTime,   ///< Outside CUDA calls.
    };

    Kind kind = Kind::HostTime;
    Duration time{};
    std::string name; ///< Of the kernel, call or range with the most of it. May be empty.
};

struct SlowSteps {
    std::vector<std::size_t> indices; ///< Into Steps::steady.
    Duration mean{};
    Duration othersMean{};
    std::vector<Surplus> surpluses; ///< For each slow step, the largest first.
    std::vector<Rank> ranks;        ///< Those that have them, where the others only wait longer.
};

/// Linear. `ranks` may be null. Throws Cancelled.
SlowSteps slowStepsOf(const Trace& trace, const Steps& steps, const RankTimes* ranks = nullptr,
                      const std::stop_token& stop = {});

} // namespace streamscope

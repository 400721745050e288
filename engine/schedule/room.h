#pragma once

#include "schedule/program.h"

namespace streamscope {

/// The SMs of one GPU. Kernels hand out their blocks strictly in turn: one gets whatever room is left once
/// the kernel before it has placed its last block. The SMs are pooled: which one a block is on is not
/// modelled.
class Room {
public:
    /// Blocks that end together.
    struct Batch {
        Time end;
        std::int64_t blocks = 0;
    };

    struct Placement {
        Interval time;
        Time lastBlockStart;
        WorkIndex admittedBy = noIndex; ///< The kernel that it had to wait for.
        WorkIndex crowdedBy = noIndex;  ///< A kernel that left it only part of the room that it could use.
        std::vector<Batch> batches;     ///< Those running at `lastBlockStart`, by end.
    };

    explicit Room(const Resources& capacity) : m_free(capacity) {}

    /// How long each block runs, for a kernel that takes `alone` on an empty GPU.
    static Duration blockTime(Duration alone, std::int64_t blocks, const Footprint& footprint);

    /// Where these blocks would run if they were next in turn from `ready`. The cost does not grow with
    /// their number. `placement` is an argument so that its memory is reused.
    void plan(Time ready, std::int64_t blocks, const Footprint& footprint, Duration blockTime,
              Placement& placement) const;
    void commit(const Placement& placement, const Footprint& footprint, WorkIndex owner);

    /// The first moment from `ready` at which any such block can start, and how many can then.
    std::pair<Time, std::int64_t> opening(Time ready, const Footprint& footprint) const;

private:
    struct Hold {
        Time end;
        Resources taken;
        WorkIndex owner = noIndex;
    };

    class Vacancy;

    Resources m_free;
    std::vector<Hold> m_holds; ///< The latest end first.
    Time m_lastBlockStart = Time::min();
    WorkIndex m_lastOwner = noIndex;
};

/// For each GPU, whether its kernels could ever leave each other short of room. Most programs' cannot, having
/// one stream of kernels or only small ones, and need no Room.
std::vector<bool> gpusThatCanFill(const Program& program);

} // namespace streamscope

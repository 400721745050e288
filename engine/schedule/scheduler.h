#pragma once

#include "schedule/program.h"

#include <stop_token>

namespace streamscope {

/// When each of a Program's commands and pieces of work ran.
struct Schedule {
    std::vector<Interval> commands;
    std::vector<Interval> work;
    Time lastWorkEnd;
    Time end; ///< Of work and commands alike.
};

/// Runs a program from `start` under CUDA's ordering rules and the GPU's limits: SM room, copy engines,
/// hardware queues, the launch queue's depth, the callback thread and collectives. A command's `handedBy` and
/// `follows` must come before it in the program. It takes over the memory of `used`, an earlier result.
/// Throws Cancelled if asked to stop.
Schedule schedule(const Program& program, Time start, const std::stop_token& stop = {}, Schedule used = {});

} // namespace streamscope

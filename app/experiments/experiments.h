#pragma once

#include "experiments/experiment_page.h"

// Each experiment is a page of its own, in the file of that name.
namespace streamscope {

ExperimentPage* makeComparePage(const Workbench& bench);
ExperimentPage* makeAllocationPage(const Workbench& bench);
ExperimentPage* makeSweepPage(const Workbench& bench);
ExperimentPage* makeBlockingPage(const Workbench& bench);
ExperimentPage* makeSmPage(const Workbench& bench);
ExperimentPage* makeCodePage(const Workbench& bench);
ExperimentPage* makeTryPage(const Workbench& bench);

/// Ends the status of an experiment that shows a recording for want of a GPU.
inline constexpr const char* howToGetGpu = " To use a GPU in a server, or see why none was found, choose Run "
                                           "> Run on > Choose or check the machine.";

struct Experiment {
    const char* name;
    const char* title;
    const char* menuText;
    ExperimentPage* (*make)(const Workbench&);
    bool usesKnobs = true;
};

inline constexpr Experiment tryExperiment{"trySwaps", "Try swaps", "&Try swaps on a program", makeTryPage,
                                          false};

inline constexpr auto experiments = std::to_array<Experiment>({
    {"compare", "Compare", "&Compare two runs", makeComparePage, false},
    {"allocations", "All allocation modes", "&All allocation modes", makeAllocationPage},
    {"sweep", "Sweep", "&Sweep knobs", makeSweepPage},
    {"blocking", "What blocks", "&What blocks on this GPU?", makeBlockingPage},
    {"blocks", "SM view", "S&M view", makeSmPage},
    {"code", "Code", "Show the c&ode", makeCodePage},
    tryExperiment,
});

} // namespace streamscope

#pragma once

#include "export/poster.h"
#include "lab/trial.h"

namespace streamscope {

/// One workload under each allocation mode.
struct AllocationRanking {
    /// `reach` is told the share that is done. Throws what `measure` does for the first mode.
    static AllocationRanking of(RunRequest base, const Measure& measure,
                                const std::function<void(double)>& reach);

    QString subtitle() const;
    Poster poster() const;

    Workload workload;
    std::vector<Section> sections; ///< The fastest first.
    QStringList remarks;
};

} // namespace streamscope

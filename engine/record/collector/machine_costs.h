#pragma once

#include "protocol/meter_protocol.h"

#include <filesystem>

namespace streamscope {

/// What the recorder costs on this machine, with one GPU, driver and CUPTI. Measuring takes a second or two,
/// so the result is kept in the user's cache for a week.
class MachineCosts {
public:
    /// `process` is the description that a recorded process gave of itself.
    MachineCosts(MeterSetup setup, const TraceInfo& process);

    /// Empty if there are none.
    std::vector<RecorderCost> kept() const;
    /// Runs the meter, which uses the GPU. Empty if it fails.
    std::vector<RecorderCost> measure() const;

private:
    MeterSetup m_setup;
    std::filesystem::path m_file;
};

} // namespace streamscope

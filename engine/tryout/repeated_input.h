#pragma once

#include "base/descriptor.h"

#include <filesystem>
#include <thread>

namespace streamscope {

/// Gives run after run the same input. The source is read only as far as a run asks, so one that never ends
/// holds nothing up.
class RepeatedInput {
public:
    /// What has been read of `source` is kept in the file `spool`. Throws InputError.
    RepeatedInput(int source, const std::filesystem::path& spool);

    /// A pipe that gives the input from its beginning, until the next call.
    Descriptor fromStart();
    /// Ends the pipe. Throws InputError if some of the input could not be kept.
    void finish();

private:
    void feed(const Descriptor& pipe, const std::stop_token& stop);
    /// Empty at the end, and when asked to stop.
    std::string readSource(const std::stop_token& stop);

    int m_source;
    Descriptor m_spool;
    bool m_hasEnded = false;
    std::string m_fault;
    std::jthread m_feeder;
};

} // namespace streamscope

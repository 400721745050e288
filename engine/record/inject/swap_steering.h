#pragma once

#include "protocol/swap_environment.h"
#include "record/cupti/cupti_recorder.h"
#include "record/swap/swap_control.h"
#include "trace/swap_periods.h"

namespace streamscope {

/// The recorder's hold on the swaps of its process: it changes them, and writes down what they did. For one
/// thread at a time.
class SwapSteering {
public:
    SwapSteering(const RecorderBrief& brief, TraceSink& sink, CuptiRecorder& recorder);

    /// The collector's commands, in any pieces. Throws InputError for others.
    void obey(std::string_view bytes);
    /// Adds what is new to the trace. Returns whether `uses` has changed, which is at most a few times a
    /// second unless the recording is ending.
    bool report(Transcript& transcript, std::vector<SwapUse>& uses, bool isLast = false);

private:
    Time now() const { return monotonicNow() - m_origin.time_since_epoch(); }
    void change(SwapSet swaps);
    void showPeriod(Certainty certainty);
    std::vector<SwapUse> currentUses() const;

    const RecordOptions& m_options;
    Time m_origin;
    TraceSink& m_sink;
    const SwapControl* m_control = nullptr;
    bool m_hasSwappedQueues = hasSwappedQueues();
    CommandReader m_reader;
    SwapPeriod m_period;
    std::array<bool, allSwaps.size()> m_wasInForce{};
    Time m_nextReport;
};

} // namespace streamscope

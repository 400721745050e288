#pragma once

#include "trace/trace.h"
#include "workload/workload.h"

#include <functional>

// "What blocks on this GPU?" Each call is made beside a long kernel, and the trace shows what waited for it.
namespace streamscope {

enum class Verdict : std::uint8_t { No, Sometimes, Yes };
constexpr auto namesOf(Verdict)
{
    return nameList("no", "sometimes", "yes");
}

struct SurveyedCall {
    std::string group; ///< "Allocation", "Copies" or "Thrust".
    std::string call;
    /// With a kernel running in its own stream, it returned only after that.
    Verdict blocksHost = Verdict::No;
    /// With a kernel running in another stream, its own stream's next kernel started only after that.
    Verdict waitsForOthers = Verdict::No;
    /// With a kernel running in its own stream, another thread's kernel in another stream started only after
    /// that.
    Verdict holdsUpOthers = Verdict::No;
    /// The median time in the call, with a kernel running in another stream.
    Duration callTime{};
};

struct BlockingSurvey {
    static constexpr Duration longKernel = std::chrono::milliseconds{30};
    static constexpr Bytes bufferSize = mebibyte * 4;
    static constexpr int trials = 3;

    TraceInfo machine; ///< Of the runs: their source, GPU and driver.
    StreamKind streamKind = StreamKind::Blocking;
    std::vector<SurveyedCall> calls;
    bool isBundled = false;
};

/// The knobs that bear on a survey (the kind of stream, the GPU and CUDA's environment), and defaults for the
/// rest.
Knobs surveyedKnobs(const Knobs& knobs);

/// Takes some seconds, in short runs through `measure`, which may throw to end it.
BlockingSurvey surveyBlocking(const std::function<TracePtr(const Workload&)>& measure, const Knobs& base = {},
                              const std::function<void(double fraction)>& progress = {});

/// "MEASURED on NVIDIA H100, driver for CUDA 13.0, toolkit 13.0, blocking streams".
std::string surveyCaption(const BlockingSurvey& survey);
std::string surveyMarkdown(const BlockingSurvey& survey);
std::string surveyJson(const BlockingSurvey& survey);

} // namespace streamscope

#pragma once

#include "lab/model/prediction.h"
#include "trace/trace_builder.h"

namespace streamscope {

/// One whole pass, on this thread. Throws InputError like Predictor, and for a workload that runs until
/// stopped.
inline TracePtr predict(const Workload& workload, const DeviceProfile& profile)
{
    if (!workload.knobs.iterations)
        throw InputError("a workload that runs until stopped has no whole pass to predict");
    TraceBuilder builder;
    builder.setInfo(describePrediction(workload, profile));
    Predictor predictor{workload, profile, builder};
    for (bool ended = false; !ended;) {
        const Stretch stretch = predictor.next(callsInStretch);
        const auto add = [&builder](const auto& record) { builder.add(record); };
        std::ranges::for_each(stretch.spans, add);
        std::ranges::for_each(stretch.memory, add);
        std::ranges::for_each(stretch.pools, add);
        builder.end({.window = Interval{Time{}, stretch.end}});
        ended = stretch.endsPass;
    }
    return std::move(builder).finish();
}

} // namespace streamscope

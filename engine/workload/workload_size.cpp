#include "workload/workload_size.h"

namespace streamscope {

Bytes memoryOf(const Workload& workload)
{
    std::size_t size = sizeof(Workload) + workload.title.size() + workload.origin.size() +
                       workload.knobs.bufferSizes.size() * sizeof(Bytes);
    for (const Step& step : workload.steps)
        size +=
            sizeof(Step) + step.name.size() + step.event.size() + step.streams.size() * sizeof(StreamIndex);
    return bytesOf(size);
}

} // namespace streamscope

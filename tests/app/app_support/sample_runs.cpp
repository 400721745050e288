#include "app_support/sample_runs.h"

#include <random>

namespace streamscope::test {

BlockedFree::BlockedFree()
    : slow(sketch.launch(micros(0, 90), 1, micros(100, 5100), SpanKind::Kernel, "slow")),
      firstFast(sketch.launch(micros(200, 290), 2, micros(300, 1300), SpanKind::Kernel, "fast")),
      free(sketch.call("cudaFree", micros(400, 5110))),
      secondFast(sketch.launch(micros(5200, 5290), 2, micros(5300, 6300), SpanKind::Kernel, "fast"))
{
    sketch.builder.setInfo({.title = "Blocked free",
                            .devices = {{.name = "Test GPU", .smCount = 10}},
                            .settings = {{"allocation", "malloc-free"}}});
    sketch.builder.add(MemoryChange{timeAt(150'000), DeviceId::First, mebibyte * 4});
    sketch.builder.add(MemoryChange{timeAt(5'110'000), DeviceId::First, -mebibyte * 4});
}

TracePtr randomKernels(std::size_t count, int streams, unsigned seed)
{
    std::mt19937 random{seed};
    TraceSketch sketch;
    std::vector<Time> free(streams);
    for (std::size_t index = 0; index < count; ++index) {
        const int stream = static_cast<int>(random() % streams);
        const std::int64_t scale = random() % 500 == 0 ? 400'000 : 2000;
        const Time start = free[stream] + Duration{random() % scale};
        free[stream] = start + Duration{random() % scale};
        sketch.kernel(stream + 1, {start, free[stream]}, index % 3 == 0 ? "scale" : "reduce");
    }
    return std::move(sketch.builder).finish();
}

} // namespace streamscope::test

#include "explain/analysis.h"

#include "support/trace_sketch.h"

namespace streamscope::test {
namespace {

TEST(Replays, KeepImportedArguments)
{
    constexpr std::string_view arguments = "dtype\tFloat\n";
    TraceSketch sketch;
    const Correlation correlation = sketch.nextCorrelation();
    sketch.add(sketch.thread(1), micros(0, 5), "cudaLaunchKernel", {.kind = SpanKind::Call}, correlation);
    sketch.add(sketch.stream(7), micros(10, 90), "reduce",
               {.arguments = sketch.builder.catalog().intern(arguments)}, correlation);
    const TracePtr replayed = Analysis{sketch.trace()}.predictTrace({});
    std::vector<std::string_view> ofKernels;
    for (const SpanId id : replayed->spanIds()) {
        if (replayed->kind(id) == SpanKind::Kernel)
            ofKernels.push_back(replayed->catalog().string(replayed->detail(id).arguments));
    }
    EXPECT_THAT(ofKernels, testing::ElementsAre(arguments));
}

} // namespace
} // namespace streamscope::test

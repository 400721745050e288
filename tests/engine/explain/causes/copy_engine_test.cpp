#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

using CopyEngineCause = ScriptTest;

void longCopyFirstProgram(HostScript& host, bool stalled)
{
    const auto upload = [&](int number, std::int64_t length) {
        host.issue("cudaMemcpyAsync", number, length, "upload",
                   copyOf(CopyDirection::HostToDevice, Bytes{46'000 * length}), host.ends[3 - number] + 1);
    };
    if (stalled)
        upload(1, 8000);
    upload(2, 100);
    if (!stalled)
        upload(1, 8000);
    host.run(2, 9000);
}
const Stall longCopyFirst{"LongCopyFirst", Cause::CopyEngine, longCopyFirstProgram};

TEST_F(CopyEngineCause, AShortCopyAndItsKernelQueueBehindALongCopy)
{
    expectFoundAndCured(longCopyFirst);
}

TEST_F(CopyEngineCause, OneEngineThatServesBothDirectionsInOrderIsNamed)
{
    info.devices[0].copyEngines = 1;
    for (int number = 1; number <= 3; ++number) {
        issue("cudaMemcpyAsync", number, 3000, "in", copyOf(CopyDirection::HostToDevice, mebibyte * 40),
              ends[number - 1] + 1);
        run(number, 1000);
        issue("cudaMemcpyAsync", number, 3000, "out", copyOf(CopyDirection::DeviceToHost, mebibyte * 40));
    }
    const Explanation explanation = explain(finish());
    ASSERT_THAT(explanation, findsOnly(Cause::CopyEngine, 2 * 7ms, Gain::Unpredicted));
    EXPECT_THAT(explanation.findings[0].summary, HasSubstr("opposite directions"));
    EXPECT_THAT(std::optional{Analysis{trace()}.predictWall({})}, isAbout(21ms));
}

TEST_F(CopyEngineCause, ACopyIsSlowedByTheBusAndNotByTheSms)
{
    const SpanId in =
        issue("cudaMemcpyAsync", 1, 1300, "in", copyOf(CopyDirection::HostToDevice, mebibyte * 40));
    issue("cudaMemcpyAsync", 2, 1300, "out", copyOf(CopyDirection::DeviceToHost, mebibyte * 40));
    const Analysis analysis{finish()};
    EXPECT_THAT(analysis.explanation(), findsNothing());
    EXPECT_THAT(analysis.whyLate(in).sentence, HasSubstr("With the bus to itself"));
}

} // namespace
} // namespace streamscope::test

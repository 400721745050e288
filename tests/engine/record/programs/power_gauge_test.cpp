#include "recording_fixture.h"

namespace streamscope::test {
namespace {

class PowerOfRecording : public RecordingFixture {
protected:
    PowerDraw drawWhereNvml(const std::string& fault)
    {
        RecordRequest request = fake({"busy"});
        request.launcher.environment = {{"XDG_CACHE_HOME", folder.path()},
                                        {"STREAMSCOPE_ENGINE", "/bin/false"},
                                        {"FAKE_NVML_FAULT", fault},
                                        {"LD_LIBRARY_PATH", programDirectory() / "describing-driver"}};
        const TracePtr trace = record(request);
        EXPECT_EQ(ended.exitStatus, 0);
        EXPECT_EQ(ended.gpuOperations, 100U);
        EXPECT_EQ(trace->outcome().ending, Ending::Complete);
        EXPECT_EQ(trace->info().devices.at(0).busId, "");
        return trace->info().devices.at(0).power;
    }
};

TEST_F(PowerOfRecording, IsKeptInTheTrace)
{
    const PowerDraw draw = drawWhereNvml("works");
    EXPECT_EQ(draw.limit, Milliwatts{700'000});
    // The stand-in draws as much between the kernels, which the ledger puts down to them.
    EXPECT_GE(draw.busy, Milliwatts{500'000});
    EXPECT_LT(draw.busy, Milliwatts{700'000});
}

TEST_F(PowerOfRecording, IsLeftOutOfAWholeTraceWhereNvmlRefusesOrHangs)
{
    for (const char* fault : {"refuses", "hangs"})
        EXPECT_EQ(drawWhereNvml(fault).limit, Milliwatts{}) << fault;
}

} // namespace
} // namespace streamscope::test

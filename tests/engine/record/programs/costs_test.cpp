#include "recording_fixture.h"
#include "trace/recorder_costs.h"

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

class RecorderCostsOnMachine : public RecordingFixture {
protected:
    /// The meter is a script, which notes how it was started and then runs `body`.
    RecordRequest withMeter(const std::string& body) const
    {
        const fs::path meter = folder.write(
            "meter",
            "#!/bin/sh\necho \"$2 $3 $CUDA_VISIBLE_DEVICES ${STREAMSCOPE_CUPTI##*/}\" >>\"$0.log\"\n" + body);
        fs::permissions(meter, fs::perms::owner_all);
        RecordRequest request = fake({"plain", "100"});
        request.words.insert(request.words.begin(), {"env", "CUDA_VISIBLE_DEVICES=3"});
        request.launcher.environment = {{"XDG_CACHE_HOME", folder.path()},
                                        {"STREAMSCOPE_ENGINE", meter},
                                        {"LD_LIBRARY_PATH", programDirectory() / "describing-driver"}};
        return request;
    }
    std::optional<Duration> launchCost(const RecordRequest& request)
    {
        const std::optional<RecorderCosts> costs = RecorderCosts::of(record(request)->info());
        return costs ? std::optional{(*costs)[CostKind::Launch]} : std::nullopt;
    }
    std::string meterRuns() const
    {
        return fs::exists(folder / "meter.log") ? readFile(folder / "meter.log", mebibyte) : "";
    }
    fs::path keptFile() const { return fs::directory_iterator{folder / "streamscope"}->path(); }
};

TEST_F(RecorderCostsOnMachine, AreMeasuredOnceOnTheProgramsGpuAndKeptForAWeek)
{
    EXPECT_EQ(launchCost(withMeter("echo launch 1500")), 1500ns);
    EXPECT_EQ(launchCost(withMeter("echo launch 1600")), 1500ns);
    EXPECT_EQ(meterRuns(), "--meter 0 3 libcupti-fake.so\n");
    EXPECT_GT(RecorderCosts::of(openTrace(file)->info()).value()[CostKind::QueueingSite], 0ns);

    fs::last_write_time(keptFile(), fs::file_time_type::clock::now() - std::chrono::days{8});
    EXPECT_EQ(launchCost(withMeter("echo launch 1700")), 1700ns);
    writeFile(keptFile(), "launch 17");
    EXPECT_EQ(launchCost(withMeter("echo launch 1800")), 1800ns) << "a cut file is not believed";
}

TEST_F(RecorderCostsOnMachine, AreUnknownWhereTheMeterFailsAndTheTraceIsWhole)
{
    for (const char* body : {"echo launch 1500; exit 3", "echo launch soon", "true"}) {
        EXPECT_EQ(launchCost(withMeter(body)), std::nullopt) << body;
        EXPECT_EQ(ended.exitStatus, 0);
        EXPECT_EQ(openTrace(file)->outcome().ending, Ending::Complete);
    }
}

TEST_F(RecorderCostsOnMachine, AreNotMeasuredForARecordingWithoutCalls)
{
    RecordRequest request = withMeter("echo launch 1500");
    request.options.light = true;
    EXPECT_EQ(launchCost(request), std::nullopt);
    EXPECT_EQ(meterRuns(), "");
}

} // namespace
} // namespace streamscope::test

#pragma once

#include "base/installation.h"
#include "formats/trace_file.h"
#include "trace/statistics.h"

#include "support/files.h"
#include "support/recording_run.h"

#include <gmock/gmock.h>

namespace streamscope::test {

/// The real collector and recorder, on a program and a CUPTI that are stand-ins.
class RecordingFixture : public testing::Test {
protected:
    RecordRequest requestFor(std::vector<std::string> words) const
    {
        return {.words = std::move(words),
                .options = {.cupti = programDirectory() / "libcupti-fake.so"},
                .output = file};
    }
    RecordRequest fake(std::vector<std::string> arguments) const
    {
        arguments.insert(arguments.begin(), programDirectory() / "fake-program");
        return requestFor(arguments);
    }
    TracePtr record(const RecordRequest& request)
    {
        RecordingRun run{request};
        ended = run.end();
        output = run.output;
        EXPECT_EQ(ended.failure, "");
        return openTrace(file);
    }

    ScratchFolder folder;
    std::filesystem::path file = folder / "run.sscope";
    RecordEnd ended;
    std::string output;
};

inline auto remark(const std::string& text)
{
    return testing::Contains(testing::HasSubstr(text));
}

} // namespace streamscope::test

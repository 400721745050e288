#pragma once

#include "base/files.h"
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

    /// What `fake-program train` wrote to its log, once it has finished, with XDG_CACHE_HOME set to the
    /// folder.
    std::string awaitLog() const
    {
        std::string log;
        for (int wait = 0; wait < 3000 && !contains(log, "finished"); ++wait) {
            std::this_thread::sleep_for(std::chrono::milliseconds{10});
            std::error_code notYet;
            for (const auto& entry : std::filesystem::directory_iterator{folder / "streamscope", notYet})
                log = readFile(entry.path(), mebibyte);
        }
        return log;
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

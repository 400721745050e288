#pragma once

#include "base/child_process.h"
#include "base/files.h"
#include "base/installation.h"
#include "protocol/launcher.h"

#include "support/files.h"

#include <gmock/gmock.h>

namespace streamscope::test {

struct CommandResult {
    int status = 0;
    std::string output;
    std::string errors;
};

/// Runs the real `streamscope`, in a scratch folder.
class CommandTest : public testing::Test {
protected:
    /// `preparation` is shell text that runs first, such as "ulimit -t 10;".
    CommandResult streamscope(std::vector<std::string> words, const std::string& preparation = {}) const
    {
        words.insert(words.begin(), programDirectory() / "streamscope");
        const std::string script =
            preparation + " exec " + joinCommand(words) + " </dev/null >.output 2>.errors";
        ChildProcess process{{.words = {"sh", "-c", script}, .folder = folder.path()}};
        const int status = process.waitFor(std::chrono::minutes{2}).value().shellStatus();
        return {status, content(".output"), content(".errors")};
    }

    std::string content(std::string_view name) const { return readFile(folder / name, gibibyte); }

    ScratchFolder folder;
};

/// Matches a command that ended with exit status 2 and said this.
inline auto refusal(const std::string& message)
{
    return testing::FieldsAre(2, "", testing::HasSubstr(message));
}

inline void PrintTo(const CommandResult& result, std::ostream* out) // NOLINT(readability-identifier-naming)
{
    *out << "status " << result.status << "\n" << result.output << result.errors;
}

} // namespace streamscope::test

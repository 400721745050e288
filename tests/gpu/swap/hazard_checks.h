#pragma once

#include "base/installation.h"
#include "protocol/swap_environment.h"

#include "support/program_output.h"

#include <gmock/gmock.h>

namespace streamscope::test {

inline auto hazardCases()
{
    return testing::Values("reuse", "free-waits", "out-of-memory", "bounds", "errors", "fault",
                           "pinned-flags", "pointer-queries", "identity", "memory-info", "contexts-end",
                           "contexts", "threads", "toggles", "forks", "capture", "pools", "at-exit",
                           "look-ups");
}

inline std::string hazardTestName(const testing::TestParamInfo<const char*>& info)
{
    std::string name = info.param;
    std::ranges::replace(name, '-', '_');
    return name;
}

inline std::string outputUnder(SwapSet swaps, std::vector<std::string> words)
{
    for (const Setting& setting : swapEnvironment({.swaps = swaps}))
        words.insert(words.begin(), setting.key + '=' + setting.value);
    words.insert(words.begin(), "env");
    return outputOf(words);
}

/// The program sees the same under both caches as without, although they act. `words` may begin with
/// variables.
inline void expectUnchanged(const std::vector<std::string>& words)
{
    const std::string plain = outputUnder({}, words);
    ASSERT_THAT(plain,
                testing::AllOf(testing::HasSubstr(": "), testing::Not(testing::HasSubstr(" at line "))));
    const std::string expected = plain + "The cache acted.\n";
    EXPECT_EQ(outputUnder({Swap::Cache, Swap::KeepPool}, words), expected);
    const std::string unwaited = outputUnder({Swap::NoWait, Swap::KeepPool}, words);
    if (words.back() == "free-waits")
        EXPECT_THAT(unwaited, testing::StartsWith("after a free: 0\n"));
    else
        EXPECT_EQ(unwaited, expected);
}

} // namespace streamscope::test

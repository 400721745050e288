#include "command_fixture.h"

namespace streamscope::test {
namespace {

using RunCommand = CommandTest;

TEST_F(RunCommand, APassThatFindsNoMemoryIsAMessage)
{
#ifdef STREAMSCOPE_SANITIZED
    GTEST_SKIP() << "a sanitizer reserves terabytes of addresses";
#endif
    EXPECT_THAT(
        streamscope({"run", "sandbox", "--backend", "model", "--set", "iterations=1000000", "-o", "t"},
                    "ulimit -d 100000;"),
        refusal("too little memory for the pass"));
}

} // namespace
} // namespace streamscope::test

#include "trace/stacks.h"

#include "trace/arguments.h"

#include <gmock/gmock.h>

namespace streamscope {
namespace {

TEST(Stacks, AStackReadsBackAndIsNoArgument)
{
    const SourceStack stack{{{"/a b/(), c:1/训练.py", 35, "step"}, {"<stdin>", 1, "<module>"}},
                            HostActivity::CollectingGarbage,
                            "f(), lib.so"};
    EXPECT_EQ(SourceStack::fromText(stack.text()), stack);
    EXPECT_THAT(argumentsIn(stack.text()), testing::IsEmpty());
}

TEST(Stacks, ANameCannotAddFramesOrDriveATerminal)
{
    const SourceStack stack{{{"a.py:1\nframe\tg(), \x1b[2Jb.py", 2, "f"}}};
    EXPECT_THAT(SourceStack::fromText(stack.text()).frames,
                testing::ElementsAre(SourceFrame{"a.py:1 frame g(),  [2Jb.py", 2, "f"}));
}

TEST(Stacks, ASiteAloneIsOneFrameIfItHasALine)
{
    CatalogBuilder catalog;
    const auto framesOf = [&](std::string_view site) {
        return stackOf(catalog, {.site = catalog.intern(site)}).frames;
    };
    EXPECT_THAT(framesOf("ns::solve(), solver.cu:88"),
                testing::ElementsAre(SourceFrame{"solver.cu", 88, "ns::solve"}));
    EXPECT_THAT(framesOf("train.py(12): step"), testing::ElementsAre(SourceFrame{"train.py", 12, "step"}));
    for (const char* site :
         {"", "ns::solve(), solver", "aten::item", "f(), a.py:", "f(), a.py:99999999999", "): f"})
        EXPECT_THAT(framesOf(site), testing::IsEmpty()) << site;
}

} // namespace
} // namespace streamscope

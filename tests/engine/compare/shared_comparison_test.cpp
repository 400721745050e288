#include "compare/shared_comparison.h"

#include "formats/output_kind.h"

#include <gmock/gmock.h>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

Comparison withAwkwardNames()
{
    const std::string name = "a|b `c` <img> @all\n# d";
    RunSummary before{.wall = 20ms, .work = {{name, name, SpanKind::Kernel, 1, 8ms}}};
    before.info.title = "/home/someone/train.py [x](y)";
    RunSummary after = before;
    after.wall = 10ms;
    Comparison comparison = compare(std::array{before}, std::array{after});
    comparison.warnings = {"*one* <b> @all"};
    return comparison;
}

TEST(SharedComparison, MarkdownHasTheTableAndKeepsNamesAsText)
{
    const std::string text = comparisonMarkdown(withAwkwardNames(), "My [title]");
    EXPECT_THAT(text, HasSubstr("| Wall time | 20.0 ms | 10.0 ms | -50% |\n"));
    EXPECT_THAT(text, HasSubstr("\n| ` a\\|b 'c' <img> @all # d ` | 8.00 ms for 1 |"));
    EXPECT_THAT(text, HasSubstr("### My \\[title\\]\n"));
    EXPECT_THAT(text, HasSubstr("` ~/train.py [x](y), "));
    EXPECT_THAT(text, HasSubstr("Warning: \\*one\\* \\<b\\> @&#8288;all\n"));
    EXPECT_EQ(outputKindOf(text), OutputKind::Comparison);
}

TEST(SharedComparison, AReportHasEveryTableAndNoMarkupOfTheUsers)
{
    const std::string html = comparisonHtml(withAwkwardNames(), "Title", "<svg></svg>");
    EXPECT_THAT(html, testing::AllOf(HasSubstr("Faster by 10.0 ms"), HasSubstr("<td>-50%</td>"),
                                     HasSubstr("&lt;img&gt;"), HasSubstr("<svg>"), Not(HasSubstr("<img>")),
                                     Not(HasSubstr("someone"))));
}

} // namespace
} // namespace streamscope::test

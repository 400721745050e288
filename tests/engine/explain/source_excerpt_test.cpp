#include "explain/source_excerpt.h"

#include "explain/analysis.h"
#include "explain/report.h"
#include "support/files.h"
#include "support/python_loop.h"

#include <gmock/gmock.h>

#include <sys/stat.h>

namespace streamscope::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view program =
    "def step():\r\n\tif x:\r\n\t\ty = f()\r\n\t\ty.item() # \x1b[2J\r\n\t\tg()\r\n";

class SourceExcerptTest : public testing::Test {
protected:
    fs::path write(std::string_view name, std::string_view text = program) const
    {
        create_directories((folder / name).parent_path());
        return folder.write(name, text);
    }
    std::optional<SourceExcerpt> read(const fs::path& file, int line = 4, const char* function = "step") const
    {
        return sourceAround({file, line, function}, recordedAt, folder.path());
    }

    ScratchFolder folder;
    std::chrono::sys_seconds recordedAt =
        std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now()) + 1h;
};

TEST_F(SourceExcerptTest, GivesTheLinesAroundAsPlainTextAndSaysIfTheFileIsNewer)
{
    const fs::path file = write("train.py");
    const SourceExcerpt excerpt = read(file).value_or(SourceExcerpt{});
    EXPECT_THAT(excerpt.lines, ElementsAre("if x:", "    y = f()", "    y.item() #  [2J", "    g()"));
    EXPECT_EQ(excerpt.firstLine, 2);
    EXPECT_EQ(excerpt.caveat, "");
    recordedAt -= 2h;
    EXPECT_THAT(read(file).value_or(SourceExcerpt{}).caveat, HasSubstr("newer than the recording"));
}

TEST_F(SourceExcerptTest, AServersFileIsFoundByTheLongestEndOfItsPath)
{
    write("train.py");
    write("src/train.py");
    EXPECT_EQ(read("/no/such/src/train.py").value_or(SourceExcerpt{}).caveat, "From ./src/train.py.");
}

TEST_F(SourceExcerptTest, ATraceCannotMakeItShowJustAnyFile)
{
    EXPECT_FALSE(read(write("token.txt")));
    create_symlink(folder / "token.txt", folder / "link.py");
    EXPECT_FALSE(read(folder / "link.py"));
    EXPECT_FALSE(read(write(".tool/config.py")));
    EXPECT_TRUE(read(write(".venv/lib/site-packages/model.py")));
    ASSERT_EQ(::mkfifo((folder / "pipe.py").c_str(), 0600), 0);
    EXPECT_FALSE(read(folder / "pipe.py"));
    EXPECT_FALSE(read(write("large.py", std::string{program} + std::string(5'000'000, '#'))));
    EXPECT_FALSE(read(write("binary.py", std::string{program} + '\0')));
    EXPECT_FALSE(read(write("train.py"), 4, "another"));
    EXPECT_FALSE(read(folder / "train.py", std::numeric_limits<int>::max()));
}

TEST_F(SourceExcerptTest, ExplainPrintsTheLineAndItsJsonHasOnlyTheWholePath)
{
    const fs::path file = write("train.py");
    const TracePtr trace = pythonLoop({{"work"}, {.waits = true, .pause = 2000}}, file, 3);
    const Explanation explanation = explain(trace, findSteps(*trace));
    EXPECT_THAT(explanationText(*trace, explanation, Detail::Brief),
                HasSubstr("In step(), train.py:4, once a step.\n       y.item() #  [2J\n"));
    EXPECT_THAT(explanationJson(*trace, explanation),
                testing::AllOf(HasSubstr(file.string()), testing::Not(HasSubstr("y.item"))));
}

} // namespace
} // namespace streamscope::test

#include "base/files.h"
#include "formats/output_rule.h"
#include "support/errors.h"
#include "support/files.h"

namespace streamscope::test {
namespace {

std::string writtenByFirstRelease(const std::string& name)
{
    return readFile(sourcePath("tests/fixtures/outputs-0.1.0/" + name), mebibyte);
}

TEST(OutputKind, KnowsWhatTheFirstReleaseWrote)
{
    using enum OutputKind;
    for (const auto& [name, kind] : std::map<std::string, OutputKind>{{"../format-1.sscope", Recording},
                                                                      {"../profile-1.toml", Profile},
                                                                      {"out.json", ChromeTrace},
                                                                      {"out.csv", Table},
                                                                      {"sweep.csv", Table},
                                                                      {"out.html", Report},
                                                                      {"out.png", Picture},
                                                                      {"out.svg", Picture},
                                                                      {"out.pdf", Picture},
                                                                      {"source.txt", Source}})
        EXPECT_EQ(outputKindOf(writtenByFirstRelease(name)), kind) << name;
}

TEST(OutputKind, AUsersFileThatHoldsOrResemblesOursIsForeign)
{
    const std::string svg = writtenByFirstRelease("out.svg");
    const std::string picture = svg.substr(svg.find("<svg"));
    for (const std::string& content :
         {"<?xml version=\"1.0\"?>\n<svg>\n" + picture + "</svg>", "<!DOCTYPE html>\n<h1>Mine</h1>" + picture,
          "%PDF-1.5\n1 0 obj\n<<>>\nendobj\n" + writtenByFirstRelease("out.pdf"),
          "// Mine\n" + writtenByFirstRelease("source.txt"), std::string{"kind,name,start_ns\r\n"},
          std::string{"## What blocks\n\nMy notes.\n"},
          readFile(sourcePath("docs/images/window.png"), mebibyte * 8),
          readFile(sourcePath("tests/fixtures/pytorch.json"), mebibyte),
          readFile(sourcePath("tests/fixtures/every-step.toml"), mebibyte)})
        EXPECT_EQ(outputKindOf(content), OutputKind::Foreign) << content.substr(0, 40);
}

TEST(OutputRule, AFolderStandsForTheTracesInIt)
{
    const ScratchFolder folder;
    const std::array inputs{folder.path()};
    const auto trace = folder.write("a.json", writtenByFirstRelease("out.json"));
    EXPECT_THAT([&] { checkOutput(trace, OutputKind::ChromeTrace, inputs); },
                refusedWith("a.json", "input folder"));
    EXPECT_NO_THROW(checkOutput(trace, OutputKind::ChromeTrace));
    EXPECT_NO_THROW(
        checkOutput(folder.write("a.svg", writtenByFirstRelease("out.svg")), OutputKind::Picture, inputs));
}

} // namespace
} // namespace streamscope::test

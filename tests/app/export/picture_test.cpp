#include "app_support/sample_runs.h"
#include "app_support/training.h"
#include "base/files.h"
#include "export/picture.h"
#include "export/poster.h"
#include "formats/output_kind.h"
#include "formats/trace_file.h"
#include "support/errors.h"
#include "support/files.h"
#include "timeline/rows_in_use.h"
#include "trace/swap_periods.h"
#include "workload/lessons.h"

#include <QImageReader>
#include <QSvgRenderer>
#include <QXmlStreamReader>

namespace streamscope::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

/// Fails the test if the document is not well-formed.
std::vector<std::string> textsOf(const std::string& svg)
{
    QXmlStreamReader reader{QByteArray::fromStdString(svg)};
    std::vector<std::string> texts;
    while (!reader.atEnd()) {
        if (reader.readNext() == QXmlStreamReader::StartElement && reader.name() == u"text")
            texts.push_back(reader.readElementText().toStdString());
    }
    EXPECT_FALSE(reader.hasError()) << reader.errorString().toStdString();
    return texts;
}

std::string pictureSvg(const TracePtr& trace, const PictureOptions& options = {})
{
    return streamscope::pictureSvg(std::array{Pictured{trace}}, options);
}

void exportPicture(const TracePtr& trace, const std::filesystem::path& path,
                   const PictureOptions& options = {})
{
    streamscope::exportPicture(std::array{Pictured{trace}}, path, options);
}

TracePtr lesson(std::string_view id, std::string_view variant)
{
    return openTrace(lessonTracePath(id, variant));
}

int pixelsOf(const QImage& image, const QColor& colour)
{
    const auto* first = reinterpret_cast<const QRgb*>(image.constBits());
    return static_cast<int>(std::count(first, first + image.sizeInBytes() / sizeof(QRgb), colour.rgb()));
}

TEST(Picture, StandsByItself)
{
    const std::string svg = pictureSvg(BlockedFree{}.sketch.trace());
    const std::vector<std::string> texts = textsOf(svg);
    EXPECT_THAT(texts, IsSupersetOf({"Blocked free", "RECORDED EARLIER", "allocation = malloc-free",
                                     "6.30 ms", "stream 2", "cudaFree", "slow", "host blocked"}));
    EXPECT_THAT(texts, Contains(HasSubstr("Test GPU")));
    EXPECT_THAT(svg, Not(HasSubstr("<image")));
}

TEST(Picture, LeadsWithTheStepTimeAndTheBudget)
{
    const TracePtr trace = Training{}.trace();
    const std::vector<std::string> texts = textsOf(pictureSvg(trace));
    EXPECT_THAT(texts, IsSupersetOf({"Step time", "11.0 ms", "compute 73%", "idle 27%"}));
    EXPECT_THAT(texts, Not(Contains("GPU busy")));
    EXPECT_THAT(textsOf(streamscope::pictureSvg(std::array{Pictured{trace, StepsPtr{}}})),
                Contains("Wall time"));
}

TEST(Picture, APredictionSaysSo)
{
    BlockedFree sample;
    sample.sketch.builder.setInfo({.source = Source::Model, .timing = Timing::Predicted});
    EXPECT_THAT(textsOf(pictureSvg(sample.sketch.trace())), Contains("PREDICTED"));
}

TEST(Picture, OverlapFromEventsIsMarkedAsAnUpperBound)
{
    TraceSketch sketch;
    sketch.builder.setInfo({.timing = Timing::Events});
    for (const int stream : {1, 2})
        sketch.add(sketch.stream(stream), micros(0, 100), "work", {}, Correlation::None,
                   Certainty::Approximate);
    EXPECT_THAT(textsOf(pictureSvg(sketch.trace())), IsSupersetOf({"≤ 2.00×", "approximate"}));
}

TEST(Picture, NamesStayText)
{
    TraceSketch sketch;
    sketch.builder.setInfo({.title = "</title><script>&"});
    sketch.kernel(1, micros(0, 100), "<b>bold</b> & \x01 \"quoted\"");
    EXPECT_THAT(textsOf(pictureSvg(sketch.trace())),
                IsSupersetOf({"</title><script>&", "<b>bold</b> &   \"quoted\""}));
}

TEST(Picture, ScaleMultipliesThePixelsAndKeepsTheLayout)
{
    const Poster poster = Poster::of(BlockedFree{}.run());
    const QImage small = imageOf(drawingOf(poster), 1);
    const QImage large = imageOf(drawingOf(poster), 3);
    EXPECT_EQ(large.size(), small.size() * 3);
    const int kernelPixels = pixelsOf(small, Theme::light().kernel);
    EXPECT_GT(kernelPixels, 20'000);
    EXPECT_NEAR(pixelsOf(large, Theme::light().kernel), kernelPixels * 9, kernelPixels * 0.3);
}

TEST(Picture, DenseTracesStayVectorsOfBoundedSize)
{
    const Poster poster = Poster::of(makeRun(randomKernels(50'000, 4, 1), Arrival::Opened));
    const QByteArray pdf = QByteArray::fromStdString(fileBytes(drawingOf(poster), "run.pdf", 1));
    EXPECT_TRUE(pdf.startsWith("%PDF"));
    EXPECT_FALSE(pdf.contains("/Subtype /Image"));
    EXPECT_TRUE(pdf.contains("/FontFile"));
    EXPECT_LT(svgOf(drawingOf(poster)).size(), 4'000'000);
}

TEST(Picture, TheExtensionChoosesTheFormatInAnyCase)
{
    const ScratchFolder folder;
    const TracePtr trace = BlockedFree{}.sketch.trace();
    for (const auto& [name, start] : {std::pair{"a.PNG", "\x89PNG"}, {"a.svg", "<?xml"}, {"a.Pdf", "%PDF"}}) {
        exportPicture(trace, folder / name);
        EXPECT_THAT(readFile(folder / name, mebibyte * 10), testing::StartsWith(start));
    }
}

TEST(Picture, SaysItsFirstFindingUnlessToldNotTo)
{
    const TracePtr trace = lesson("malloc-free", "malloc-free");
    EXPECT_THAT(textsOf(pictureSvg(trace, {.preset = Preset::Slide})),
                testing::AllOf(Contains(HasSubstr("cudaFree waits")), Contains(HasSubstr("Predicted gain"))));
    EXPECT_THAT(textsOf(pictureSvg(trace, {.hasCallout = false})),
                Not(Contains(HasSubstr("Predicted gain"))));
    EXPECT_THAT(textsOf(pictureSvg(trace, {.hasPreview = true})),
                IsSupersetOf({"PREDICTED", "with device-free fixed"}));
}

TEST(Picture, RunsWithStepsOfDifferentSizesAreTimedForTheSameWork)
{
    const std::array runs{
        Pictured{openTrace(sourcePath("tests/fixtures/stalls/temporary-vector.slow.sscope"))},
        Pictured{openTrace(sourcePath("tests/fixtures/stalls/temporary-vector.cured.sscope"))}};
    EXPECT_THAT(
        textsOf(streamscope::pictureSvg(runs, {.preset = Preset::Paper})),
        IsSupersetOf({testing::StartsWith("step 6.56 ms"), testing::StartsWith("same work 2.14 ms")}));
}

TEST(Picture, ShowsAStepThatHasItsFinding)
{
    const TracePtr trace = Training{.stalls = false, .paused = {7, 12, 17, 22}}.trace();
    EXPECT_THAT(textsOf(pictureSvg(trace, {.preset = Preset::Slide})), Contains("600 ms"));
    const TracePtr saving = openTrace(sourcePath("tests/fixtures/loops/checkpoint.sscope"));
    EXPECT_THAT(textsOf(pictureSvg(saving, {.preset = Preset::Slide})),
                Contains(testing::StartsWith("no CUDA call for ")));
}

TEST(Picture, APageLeavesOutLanesAndFramesThatAreIdleInView)
{
    const TracePtr trace = Training{.outerFrames = 3}.trace();
    const auto idle = testing::AnyOf("stream 2", "frame0");
    EXPECT_THAT(textsOf(pictureSvg(trace, {.preset = Preset::Slide})),
                testing::AllOf(Contains("stream 1"), Not(Contains(idle))));
    EXPECT_THAT(textsOf(streamscope::pictureSvg(std::array{Pictured{trace, StepsPtr{}}})),
                IsSupersetOf({"stream 2", "frame0"}));
}

TEST(Picture, APageKeepsTheLaneThatNamesItsSwap)
{
    BlockedFree program;
    addSwapPeriod(program.sketch.builder, ProcessId{1}, {micros(0, 1'000'000), {Swap::Cache}});
    const TracePtr trace = program.sketch.trace();
    const auto ids = trace->spanIds();
    const SpanId period = *std::ranges::find_if(ids, [&](SpanId id) { return isSwapPeriod(*trace, id); });
    EXPECT_FALSE(RowsInUse::of(*trace, trace->laneId(period), micros(10, 20)).isIdle());
}

TEST(Picture, AColumnKeepsEachRunsTimeAndAScale)
{
    const std::array runs{Pictured{lesson("malloc-free", "malloc-free")},
                          Pictured{lesson("malloc-free", "malloc-only")}};
    const std::string name = "cudaMalloc before each fast kernel, and no free";
    const std::vector<std::string> texts =
        textsOf(streamscope::pictureSvg(runs, {.preset = Preset::Column, .names = {"As written", name}}));
    EXPECT_THAT(texts, IsSupersetOf({name, std::string{"0"}, std::string{"20 ms"}}));
    EXPECT_THAT(texts,
                IsSupersetOf({testing::StartsWith("wall 89.1 ms"), testing::StartsWith("wall 50.1 ms")}));
    EXPECT_THAT(texts, Contains(HasSubstr("It happens 10 times.")));
}

TEST(Picture, NamesInItsLegendWhatIsTooNarrowForALabel)
{
    TraceSketch sketch;
    for (std::int64_t index = 0; index < 1000; ++index)
        sketch.kernel(1, micros(index * 10, index * 10 + 8), "narrow");
    sketch.kernel(2, micros(0, 10'000), "wide");
    EXPECT_THAT(textsOf(streamscope::pictureSvg(std::array{Pictured{sketch.trace(), StepsPtr{}}})),
                IsSupersetOf({"kernel: narrow", "wide"}));
}

TEST(Picture, APresetHasItsSizeAndItsTextIsWhole)
{
    Poster poster = Poster::of(makeRun(lesson("sandbox", "malloc-free"), Arrival::Opened));
    poster.setPreset(Preset::Slide);
    EXPECT_EQ(imageOf(drawingOf(poster), poster.page.scale).size(), QSize(1920, 1080));
    poster.setPreset(Preset::Column);
    poster.title = "A title that is far too long for one line of a single column of a paper, and must wrap";
    std::string words;
    for (const std::string& text : textsOf(svgOf(drawingOf(poster))))
        words += text + ' ';
    EXPECT_THAT(words, testing::AllOf(HasSubstr(poster.title.toStdString()), HasSubstr("RECORDED EARLIER"),
                                      Not(HasSubstr("memory"))));
    EXPECT_THAT(fileBytes(drawingOf(poster), "a.pdf", 1), HasSubstr("/MediaBox [0 0 241")) << "85 mm";
}

TEST(Picture, TypeShrinksToFitAHeightAsFarAsItCanBeRead)
{
    Poster poster = Poster::of(makeRun(randomKernels(2000, 40, 1), Arrival::Opened));
    poster.setPreset(Preset::Slide);
    EXPECT_THAT(textsOf(svgOf(drawingOf(poster))), IsSupersetOf({"stream 1", "stream 39"}));
    poster.page.height = Length{130};
    EXPECT_THAT([&] { drawingOf(poster); }, refusedWith("fewer lanes"));
}

TEST(Picture, PrintsColoursThatShareALaneAsDifferentGreys)
{
    const Theme& theme = Theme::print();
    for (const std::vector<QColor>& lane :
         {std::vector{theme.kernel, theme.communication, theme.copy, theme.memset, theme.canvas},
          {theme.kernel, theme.overlap},
          {theme.blocked, theme.call, theme.range}}) {
        for (std::size_t index = 1; index < lane.size(); ++index)
            EXPECT_GE(qGray(lane[index].rgb()) - qGray(lane[index - 1].rgb()), 24) << index;
    }
}

TEST(Picture, AnSvgDrawsItsLettersWithNoFont)
{
    const Poster poster = Poster::of(BlockedFree{}.run());
    const Drawing drawing = drawingOf(poster);
    QString svg = QString::fromStdString(svgOf(drawing));
    svg.remove(QRegularExpression{"<text [^>]*>[^<]*</text>"});
    QImage drawn{drawing.size * 2, QImage::Format_RGB32};
    paintOn(drawn, [&svg](QPainter& painter) { QSvgRenderer{svg.toUtf8()}.render(&painter); });
    const QRect title{0, 0, 500, 90};
    const int ink = pixelsOf(imageOf(drawing, 2).copy(title), Theme::light().text);
    ASSERT_GT(ink, 300);
    EXPECT_NEAR(pixelsOf(drawn.copy(title), Theme::light().text), ink, ink * 0.3);
}

TEST(Picture, AnAnimationHasAFrameForEachRunAndMayBeReplaced)
{
    const ScratchFolder folder;
    const std::array runs{Pictured{lesson("sandbox", "malloc-free")}, Pictured{lesson("sandbox", "pool")}};
    streamscope::exportPicture(runs, folder / "a.gif", {.width = Length{600}});
    QImageReader reader{QString::fromStdString(folder / "a.gif")};
    EXPECT_EQ(reader.imageCount(), 2);
    const QImage first = reader.read();
    EXPECT_EQ(first.width(), 600);
    EXPECT_GT(pixelsOf(first, Theme::light().kernel), 1000);
    EXPECT_NE(reader.read(), first);
    EXPECT_EQ(outputKindOf(readFile(folder / "a.gif", mebibyte)), OutputKind::Picture);
    EXPECT_THAT([&] { exportPicture(runs[0].trace, folder / "b.gif"); }, refusedWith("toggled", "--beside"));
}

TEST(Lengths, AreReadInAnyUnit)
{
    for (const char* text : {"96", "25.4mm", "2.54 CM", " 1in", "72pt", "96px"})
        EXPECT_NEAR(Length::fromText(text).pixels, 96, 1e-9) << text;
    EXPECT_THROW(Length::fromText("3 furlongs"), InputError);
    EXPECT_THROW(Length::fromText("mm"), InputError);
}

TEST(Picture, AnEmptyTraceSaysSo)
{
    EXPECT_THAT(textsOf(pictureSvg(TraceSketch{}.trace())), Contains("Nothing was recorded."));
}

TEST(Picture, ARefusalNamesItsCauseAndKeepsTheEarlierFile)
{
    const ScratchFolder folder;
    const TracePtr trace = BlockedFree{}.sketch.trace();
    const auto path = folder.write("a.png", "earlier");
    EXPECT_THAT([&] { exportPicture(trace, path, {.scale = 500}); }, refusedWith("too large", "SVG"));
    EXPECT_THAT([&] { exportPicture(trace, path, {.scale = 0}); }, refusedWith("scale"));
    EXPECT_THAT([&] { exportPicture(trace, path, {.width = Length{10}}); }, refusedWith("width"));
    EXPECT_THAT([&] { exportPicture(trace, folder / "a.bmp"); }, refusedWith("a.bmp", ".png"));
    EXPECT_THAT([&] { exportPicture(trace, folder / "missing/a.png"); }, refusedWith("missing"));
    EXPECT_EQ(readFile(path, kibibyte), "earlier");

    std::filesystem::create_symlink("/dev/full", folder / "full.png");
    EXPECT_THAT([&] { exportPicture(trace, folder / "full.png"); }, refusedWith("space"));
}

} // namespace
} // namespace streamscope::test

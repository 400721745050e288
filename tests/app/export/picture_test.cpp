#include "app_support/sample_runs.h"
#include "app_support/training.h"
#include "base/files.h"
#include "export/picture.h"
#include "export/poster.h"
#include "support/errors.h"
#include "support/files.h"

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
    EXPECT_THAT(textsOf(pictureSvg(trace, {.steps = StepsPtr{}})), Contains("Wall time"));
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
    EXPECT_THAT([&] { exportPicture(trace, path, {.width = 10}); }, refusedWith("width"));
    EXPECT_THAT([&] { exportPicture(trace, folder / "a.bmp"); }, refusedWith("a.bmp", ".png"));
    EXPECT_THAT([&] { exportPicture(trace, folder / "missing/a.png"); }, refusedWith("missing"));
    EXPECT_EQ(readFile(path, kibibyte), "earlier");

    std::filesystem::create_symlink("/dev/full", folder / "full.png");
    EXPECT_THAT([&] { exportPicture(trace, folder / "full.png"); }, refusedWith("space"));
}

} // namespace
} // namespace streamscope::test

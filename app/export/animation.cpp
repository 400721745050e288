#include "export/animation.h"

#include "document/qt_text.h"
#include "steps/settings.h"
#include "trace/swap_periods.h"

#include <gif_lib.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

struct Frame {
    Poster poster;
    std::chrono::milliseconds shownFor;
};

constexpr auto restingTime = 1500ms;
constexpr std::size_t paletteSize = 256;

std::vector<Frame> framesOfRuns(const Poster& poster)
{
    std::vector<Frame> frames;
    for (const Section& section : poster.chart.sections) {
        Poster& one = frames.emplace_back(Frame{poster, restingTime}).poster;
        one.chart.sections = {section};
        one.title += ": " + section.caption;
        one.subtitle.reset();
        one.annotations = {};
        one.callout.reset();
    }
    return frames;
}

std::vector<Frame> framesOfToggle(Poster poster)
{
    constexpr int count = 40;
    constexpr double stepsInView = 3;
    const Run& run = *poster.chart.sections.front().run;
    const std::vector<SwapPeriod> periods = swapPeriodsOf(run.trace());
    if (periods.size() < 2)
        throw InputError(
            "an animation needs a recording in which swaps were toggled, or another run --beside it");
    QStringList words;
    double length = 0;
    for (const SwapPeriod& period : periods | std::views::take(2)) {
        const StepsPtr steps = stepsUnder(run.trace(), period.swaps, {});
        words << toQt(period.swaps.label()) + (steps ? ": " + toQt(steps->mean()) + " a step" : "");
        length = std::max(length, steps ? stepsInView * static_cast<double>(steps->mean().count()) : 0);
    }
    if (length == 0)
        length = std::max(
            static_cast<double>(std::min(periods[0].time.length(), periods[1].time.length()).count()),
            Viewport::shortest);
    poster.subtitle = words.join("  ·  ");
    poster.callout.reset();
    poster.scrolls = true;
    const double toggled = Viewport::of(periods[1].time, run.origin()).start;
    std::vector<Frame> frames;
    for (int index = 0; index <= count; ++index) {
        // It rests where the picture has both sides.
        poster.viewport = Viewport{toggled - length, toggled}.shifted(length * 1.3 * index / count);
        frames.push_back(
            {poster, index == 0 || index == count || index == count * 2 / 5 ? restingTime : 60ms});
    }
    return frames;
}

QList<QRgb> commonestColours(const QImage& image)
{
    std::unordered_map<QRgb, int> counts;
    for (const QRgb pixel :
         std::span{reinterpret_cast<const QRgb*>(image.constBits()), image.sizeInBytes() / sizeof(QRgb)})
        ++counts[pixel];
    std::vector<std::pair<int, QRgb>> ranked;
    ranked.reserve(counts.size());
    for (const auto& [colour, count] : counts)
        ranked.emplace_back(count, colour);
    std::ranges::sort(ranked, std::greater{});
    ranked.resize(paletteSize, ranked.front());
    const auto colours = ranked | std::views::values;
    return {colours.begin(), colours.end()};
}

class GifWriter {
public:
    explicit GifWriter(QSize size)
    {
        constexpr std::string_view loops = "NETSCAPE2.0";
        constexpr std::array<GifByteType, 3> forEver{1, 0, 0};
        check(m_file ? GIF_OK : GIF_ERROR);
        EGifSetGifVersion(m_file.get(), true);
        check(EGifPutScreenDesc(m_file.get(), size.width(), size.height(), 8, 0, nullptr));
        // By which a later export knows that it may replace the file.
        check(EGifPutComment(m_file.get(), "Drawn by Streamscope"));
        check(EGifPutExtensionLeader(m_file.get(), APPLICATION_EXT_FUNC_CODE));
        check(EGifPutExtensionBlock(m_file.get(), loops.size(), loops.data()));
        check(EGifPutExtensionBlock(m_file.get(), forEver.size(), forEver.data()));
        check(EGifPutExtensionTrailer(m_file.get()));
    }

    void add(const QImage& image, std::chrono::milliseconds shownFor)
    {
        const GraphicsControlBlock control{DISPOSE_DO_NOT, false, static_cast<int>(shownFor / 10ms),
                                           NO_TRANSPARENT_COLOR};
        std::array<GifByteType, 4> extension{};
        EGifGCBToExtension(&control, extension.data());
        check(EGifPutExtension(m_file.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));

        const QList<QRgb> palette = commonestColours(image);
        std::array<GifColorType, paletteSize> colours{};
        std::ranges::transform(palette, colours.begin(), [](QRgb colour) {
            return GifColorType{static_cast<GifByteType>(qRed(colour)),
                                static_cast<GifByteType>(qGreen(colour)),
                                static_cast<GifByteType>(qBlue(colour))};
        });
        const ColorMapObject map{paletteSize, 8, false, colours.data()};
        check(EGifPutImageDesc(m_file.get(), 0, 0, image.width(), image.height(), false, &map));
        QImage indexed = image.convertToFormat(QImage::Format_Indexed8, palette);
        for (int row = 0; row < indexed.height(); ++row)
            check(EGifPutLine(m_file.get(), indexed.scanLine(row), indexed.width()));
    }

    std::string finish()
    {
        m_file.reset();
        return std::move(m_bytes);
    }

private:
    static void check(int status)
    {
        if (status != GIF_OK)
            throw InputError("the animation could not be encoded as GIF");
    }
    static int append(GifFileType* file, const GifByteType* bytes, int count)
    {
        static_cast<std::string*>(file->UserData)->append(bytes, bytes + count);
        return count;
    }
    static void close(GifFileType* file) { EGifCloseFile(file, nullptr); }

    std::string m_bytes;
    std::unique_ptr<GifFileType, decltype(&close)> m_file{EGifOpen(&m_bytes, append, nullptr), close};
};

} // namespace

bool canAnimate(const Chart& chart)
{
    return chart.sections.size() > 1 || swapPeriodsOf(chart.sections.front().run->trace()).size() > 1;
}

std::string gifOf(const Poster& poster)
{
    std::vector<Frame> frames =
        poster.chart.sections.size() > 1 ? framesOfRuns(poster) : framesOfToggle(poster);
    Length height;
    for (const Frame& frame : frames)
        height.pixels = std::max<double>(height.pixels, drawingOf(frame.poster).size.height());
    std::optional<GifWriter> writer;
    for (const Frame& frame : frames) {
        Drawing drawing = drawingOf(frame.poster);
        drawing.size.setHeight(qRound(height.pixels));
        const QImage image = imageOf(drawing, poster.page.scale);
        if (!writer)
            writer.emplace(image.size());
        writer->add(image, frame.shownFor);
    }
    return writer.value().finish();
}

} // namespace streamscope

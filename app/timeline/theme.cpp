#include "timeline/theme.h"

#include "base/installation.h"
#include "document/qt_text.h"

#include <QFontDatabase>

#include <atomic>

namespace streamscope {

const Theme& Theme::light()
{
    static const Theme theme{
        .isDark = false,
        .canvas = 0xffffff,
        .panel = 0xf5f6f8,
        .stripe = 0xf8f9fb,
        .grid = 0xe9ecf0,
        .border = 0xd6dae1,
        .text = 0x1b2029,
        .quietText = 0x5f6978,
        .accent = 0x1a66c9,
        .better = 0x007a58,
        .worse = 0xbf4300,
        .caution = 0x946200,
        .kernel = 0x2272bd,
        .communication = 0x7cc8f0,
        .overlap = 0x35d0a0,
        .copy = 0xe9a820,
        .memset = 0xeee060,
        .callback = 0xcc79a7,
        .call = 0x6f7b8c,
        .blocked = 0xc9520a,
        .range = 0xd5dbe4,
        .overhead = 0x4a3f35,
        .memory = 0x8f86c9,
    };
    return theme;
}

const Theme& Theme::dark()
{
    static const Theme theme{
        .isDark = true,
        .canvas = 0x15181d,
        .panel = 0x1d2128,
        .stripe = 0x191d23,
        .grid = 0x262b34,
        .border = 0x343b47,
        .text = 0xe4e8ee,
        .quietText = 0x99a3b2,
        .accent = 0x62a6f5,
        .better = 0x3fd1a2,
        .worse = 0xff9257,
        .caution = 0xe9b64a,
        .kernel = 0x2b76c0,
        .communication = 0x7cc8f0,
        .overlap = 0x3fdcab,
        .copy = 0xe0a42a,
        .memset = 0xe3d65e,
        .callback = 0xcc79a7,
        .call = 0x8f9bad,
        .blocked = 0xc2520f,
        .range = 0x3a4351,
        .overhead = 0xd9c7b0,
        .memory = 0x8f86c9,
    };
    return theme;
}

const Theme& Theme::print()
{
    static const Theme theme = [] {
        Theme inks = light();
        inks.text = Qt::black;
        inks.quietText = 0x333a45;
        inks.stripe = inks.canvas;
        inks.kernel = 0x14477d;
        inks.communication = 0x3f93cf;
        inks.overlap = 0x7fe8c5;
        inks.copy = 0xf0b436;
        inks.memset = 0xf7ee9a;
        inks.callback = 0xc4689b;
        inks.call = 0x9aa4b2;
        inks.blocked = 0xa83f00;
        return inks;
    }();
    return theme;
}

QColor Theme::of(SpanKind kind) const
{
    const std::array colours{kernel, copy, memset, callback, call, range, overhead};
    static_assert(colours.size() == enumNames<SpanKind>.size());
    return colours.at(indexOf(kind));
}

QColor Theme::of(BudgetPart part) const
{
    return std::array{kernel, communication, copy, range}.at(indexOf(part));
}

QColor Theme::of(Provenance provenance) const
{
    return std::array{better, accent, quietText, caution}.at(indexOf(provenance));
}

QColor Theme::series(std::size_t index) const
{
    // Without vermilion, which stays the colour of a blocked call.
    constexpr auto colours =
        std::to_array<QRgb>({0x2272bd, 0xe9a820, 0xcc79a7, 0x56b4e9, 0x7a5fc7, 0xd9cd4a, 0x1d7a63, 0x8c6d4f});
    const QColor colour{colours.at(index % colours.size())};
    return index / colours.size() % 2 == 0 ? colour : mixed(colour, text, 0.65);
}

QColor mixed(const QColor& front, const QColor& back, double share)
{
    const auto mix = [share](int a, int b) { return qRound(a * share + b * (1 - share)); };
    return {mix(front.red(), back.red()), mix(front.green(), back.green()), mix(front.blue(), back.blue())};
}

QColor textOn(const QColor& fill)
{
    constexpr int brightestUnderWhite = 135;
    return qGray(fill.rgb()) > brightestUnderWhite ? QColor{0x14171c} : QColor{Qt::white};
}

QFont appFont(int pixels, QFont::Weight weight)
{
    // The font database is emptied with its application, and a command may make more than one.
    static std::atomic<int> lastFont = -1;
    if (QFontDatabase::applicationFontFamilies(lastFont).isEmpty()) {
        for (const char* file : {"Inter-SemiBold.otf", "Inter-Regular.otf"})
            lastFont = QFontDatabase::addApplicationFont(fromPath(resourceDirectory() / "fonts" / file));
    }
    QFont font{"Inter"};
    font.setPixelSize(pixels);
    font.setWeight(weight);
    font.setHintingPreference(QFont::PreferNoHinting);
    // Inter would turn the x of a kernel's "128x64" into a times sign, and "->" into an arrow.
    font.setStyleStrategy(QFont::PreferNoShaping);
    return font;
}

} // namespace streamscope

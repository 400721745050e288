#include "base/quantities.h"

#include "base/errors.h"
#include "base/text.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

namespace streamscope {
namespace {

struct Unit {
    std::string_view name;
    std::int64_t factor;
};

constexpr std::int64_t thousand = 1000;
constexpr std::int64_t million = thousand * thousand;
constexpr std::int64_t billion = thousand * million;
constexpr std::int64_t kibi = kibibyte.count();
constexpr std::int64_t mebi = mebibyte.count();
constexpr std::int64_t gibi = gibibyte.count();

// Largest first, as the formatters try them.
constexpr auto shownTimes =
    std::to_array<Unit>({{"s", billion}, {"ms", million}, {"µs", thousand}, {"ns", 1}});
constexpr auto exactTimes =
    std::to_array<Unit>({{"s", billion}, {"ms", million}, {"us", thousand}, {"ns", 1}});
constexpr auto shownSizes = std::to_array<Unit>({{"GiB", gibi}, {"MiB", mebi}, {"KiB", kibi}, {"B", 1}});
constexpr auto exactSizes = std::to_array<Unit>({{"GiB", gibi},
                                                 {"GB", billion},
                                                 {"MiB", mebi},
                                                 {"MB", million},
                                                 {"KiB", kibi},
                                                 {"kB", thousand},
                                                 {"B", 1}});
constexpr auto otherTimes =
    std::to_array<Unit>({{"µs", thousand}, {"μs", thousand}, {"sec", billion}, {"min", 60 * billion}});
constexpr auto otherSizes = std::to_array<Unit>({{"", 1},
                                                 {"bytes", 1},
                                                 {"K", kibi},
                                                 {"M", mebi},
                                                 {"G", gibi},
                                                 {"TiB", gibi * kibi},
                                                 {"TB", billion * thousand}});

std::string rounded(std::int64_t count, std::span<const Unit> units)
{
    const auto value = static_cast<double>(count);
    for (const Unit& unit : units.first(units.size() - 1)) {
        const double scaled = value / static_cast<double>(unit.factor);
        const double size = std::abs(scaled);
        if (size >= 0.9995)
            return fmt::format("{:.{}f} {}", scaled, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2, unit.name);
    }
    return fmt::format("{} {}", count, units.back().name);
}

std::string exact(std::int64_t count, std::span<const Unit> units)
{
    const auto unit = std::ranges::find_if(units.first(units.size() - 1), [count](const Unit& u) {
        return count != 0 && count % u.factor == 0;
    });
    return fmt::format("{} {}", count / unit->factor, unit->name);
}

struct Measure {
    long double number = 0;
    std::string unit;
};

std::optional<Measure> splitMeasure(std::string_view text)
{
    std::string plain{trimmed(text)};
    std::erase(plain, '_');
    for (std::size_t at = plain.find("\u00A0"); at != std::string::npos; at = plain.find("\u00A0"))
        plain.replace(at, 2, " ");
    if (plain.starts_with('+'))
        plain.erase(0, 1);
    Measure measure;
    const char* end = plain.data() + plain.size();
    const auto [rest, problem] = std::from_chars(plain.data(), end, measure.number);
    if (problem != std::errc{} || !std::isfinite(measure.number))
        return std::nullopt;
    measure.unit = trimmed({rest, end});
    return measure;
}

std::optional<std::int64_t> inUnits(const Measure& measure, std::span<const Unit> usual,
                                    std::span<const Unit> others)
{
    for (const auto units : {usual, others}) {
        for (const Unit& unit : units) {
            const long double count = measure.number * static_cast<long double>(unit.factor);
            if (sameName(unit.name, measure.unit) && count >= 0 && count < 4e18L)
                return std::llround(count);
        }
    }
    return std::nullopt;
}

} // namespace

std::string formatDuration(Duration duration)
{
    return rounded(duration.count(), shownTimes);
}

std::string formatShare(double share)
{
    return fmt::format("{:.0f}%", share * 100);
}

std::string formatBytes(Bytes bytes)
{
    for (const Unit& unit : shownSizes) {
        if (bytes.count() % unit.factor == 0 && bytes.count() / unit.factor > 0 &&
            bytes.count() / unit.factor < kibi)
            return fmt::format("{} {}", bytes.count() / unit.factor, unit.name);
    }
    return rounded(bytes.count(), shownSizes);
}

std::string exactDuration(Duration duration)
{
    return exact(duration.count(), exactTimes);
}

std::string exactBytes(Bytes bytes)
{
    return exact(bytes.count(), exactSizes);
}

Duration parseDuration(std::string_view text)
{
    if (const auto measure = splitMeasure(text)) {
        if (measure->unit.empty() && measure->number == 0)
            return {};
        if (const auto count = inUnits(*measure, exactTimes, otherTimes))
            return Duration{*count};
    }
    throw InputError(fmt::format("'{}' is not a duration; write it like 250us, 4ms or 1.3s", text));
}

Duration parseTimeOption(std::string_view text)
{
    if (auto measure = splitMeasure(text); measure && measure->unit.empty()) {
        measure->unit = "s";
        if (const auto count = inUnits(*measure, exactTimes, {}))
            return Duration{*count};
    }
    return parseDuration(text);
}

Bytes parseBytes(std::string_view text)
{
    if (const auto measure = splitMeasure(text)) {
        if (const auto count = inUnits(*measure, exactSizes, otherSizes))
            return Bytes{*count};
    }
    throw InputError(fmt::format("'{}' is not a size; write it like 4MiB, 40 MB or 4194304", text));
}

std::int64_t parseInteger(std::string_view text, std::int64_t least, std::int64_t most)
{
    const auto measure = splitMeasure(text);
    if (!measure || !measure->unit.empty() || measure->number != std::floor(measure->number))
        throw InputError(fmt::format("'{}' is not a whole number", text));
    if (measure->number < static_cast<long double>(least) || measure->number > static_cast<long double>(most))
        throw InputError(fmt::format("{} is out of range; give {} to {}", trimmed(text), least, most));
    return std::llround(measure->number);
}

double parseNumber(std::string_view text)
{
    const auto measure = splitMeasure(text);
    if (!measure || !measure->unit.empty() || std::abs(measure->number) > std::numeric_limits<double>::max())
        throw InputError(fmt::format("'{}' is not a number; write it like 2 or 0.5", text));
    return static_cast<double>(measure->number);
}

bool parseSwitch(std::string_view text)
{
    const std::string word = lowercase(trimmed(text));
    if (word == "true" || word == "yes" || word == "on" || word == "1")
        return true;
    if (word == "false" || word == "no" || word == "off" || word == "0")
        return false;
    throw InputError(fmt::format("'{}' is neither true nor false", text));
}

} // namespace streamscope

#pragma once

#include "base/errors.h"
#include "base/units.h"

#include <string>
#include <string_view>

// Quantities as people read and type them. The parsers throw InputError.
namespace streamscope {

/// Three significant digits: "89.4 ms", "250 µs".
std::string formatDuration(Duration duration);
/// Three significant digits: "4 MiB", "38.1 MiB".
std::string formatBytes(Bytes bytes);
/// "42%" for 0.42.
std::string formatShare(double share);

/// The shortest text that parses back to the same value: "1300 ms", "40 MB".
std::string exactDuration(Duration duration);
std::string exactBytes(Bytes bytes);

/// "4ms", "1.3 s", "250 us". A number needs its unit, unless it is 0.
Duration parseDuration(std::string_view text);
/// For every option that takes a time: a bare number is seconds, as it is for other profilers.
Duration parseTimeOption(std::string_view text);
/// "4MiB", "40 MB", "4194304". kB, MB and GB are powers of 1000; KiB, MiB, GiB, K, M and G of 1024.
Bytes parseBytes(std::string_view text);
/// A whole number from `least` to `most`. Digits may be grouped by underscores.
std::int64_t parseInteger(std::string_view text, std::int64_t least, std::int64_t most);
/// "2", "0.5", "1e-3". It is finite.
double parseNumber(std::string_view text);
/// true, yes, on or 1, and their opposites.
bool parseSwitch(std::string_view text);

/// What `parse` returns. An InputError of its own is given the name of the option or key.
template <typename Parse>
auto parseOption(std::string_view option, Parse parse)
{
    try {
        return parse();
    } catch (const InputError& error) {
        throw InputError(std::string{option} + ": " + error.what());
    }
}

} // namespace streamscope

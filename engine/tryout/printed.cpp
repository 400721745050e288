#include "tryout/printed.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <ranges>

namespace streamscope {
namespace {

using Lines = std::vector<std::string_view>;
/// Numbers, words and single marks, without the spaces that line columns up.
using Tokens = std::vector<std::string_view>;

constexpr std::size_t longestQuote = 200;

bool isDigit(char letter)
{
    return letter >= '0' && letter <= '9';
}

bool isInWord(char letter)
{
    const auto byte = static_cast<unsigned char>(letter);
    return byte >= 0x80 || std::isalnum(byte) != 0 || letter == '_';
}

bool isNumber(std::string_view token)
{
    return isDigit(token.front()) || (token.size() > 1 && token.front() == '-' && isDigit(token[1]));
}

std::size_t numberLength(std::string_view text)
{
    std::size_t at = 1;
    const auto digitAt = [text](std::size_t place) { return place < text.size() && isDigit(text[place]); };
    for (; at < text.size(); ++at) {
        if (text[at] == 'e' && at + 2 < text.size() && contains("+-", text.substr(at + 1, 1)) &&
            digitAt(at + 2))
            ++at;
        else if (!digitAt(at) && !(text[at] == '.' && digitAt(at + 1)))
            break;
    }
    return at;
}

Tokens tokensOf(std::string_view line)
{
    Tokens tokens;
    while (!(line = trimmed(line)).empty()) {
        const auto word = static_cast<std::size_t>(std::ranges::find_if_not(line, isInWord) - line.begin());
        const std::size_t length =
            isNumber(line) && !line.starts_with("0x") ? numberLength(line) : std::max<std::size_t>(word, 1);
        tokens.push_back(line.substr(0, length));
        line.remove_prefix(length);
    }
    return tokens;
}

bool isTimeUnit(std::string_view token)
{
    constexpr auto units =
        nameList("s", "ms", "us", "µs", "μs", "ns", "sec", "secs", "msec", "usec", "min", "fps", "hz");
    const std::string word = lowercase(token);
    return std::ranges::count(units, word) > 0 || contains(word, "second") || contains(word, "flop") ||
           word == "cycles";
}

bool namesTime(std::string_view token)
{
    constexpr auto parts =
        nameList("time", "elapsed", "took", "duration", "latency", "speed", "throughput", "bandwidth");
    const std::string word = lowercase(token);
    return word != "times" &&
           (isTimeUnit(std::string_view{word}.substr(word.rfind('_') + 1)) ||
            std::ranges::any_of(parts, [&word](auto part) { return contains(word, part); }));
}

/// "12.5 ms", "3 GB/s", "wall_ms=12.5", "time: 12.5" or "00:12". A few runs may agree on one by chance.
bool isTiming(const Tokens& tokens, std::size_t at)
{
    const auto token = [&tokens](std::size_t place) { return place < tokens.size() ? tokens[place] : " "; };
    if (!isNumber(tokens[at]))
        return false;
    const auto isClockAt = [&](std::size_t colon) {
        return token(colon) == ":" && isNumber(token(colon - 1)) && isNumber(token(colon + 1)) &&
               token(colon + 1).data() == token(colon).data() + 1;
    };
    if (isTimeUnit(token(at + 1)) || (token(at + 2) == "/" && isTimeUnit(token(at + 3))) ||
        isClockAt(at + 1) || isClockAt(at - 1))
        return true;
    std::size_t name = at - 1;
    while (name < at && !isInWord(tokens[name].front()))
        --name;
    // A unit belongs to the number before it.
    return name < at && namesTime(tokens[name]) && !(isTimeUnit(tokens[name]) && isNumber(token(name - 1)));
}

/// Whether `line` is one that the unchanged program could have printed where it printed `written`.
bool fits(const Lines& written, std::string_view line)
{
    if (std::ranges::count(written, line) > 0)
        return true;
    std::vector<Tokens> runs;
    std::ranges::transform(written, std::back_inserter(runs), tokensOf);
    const Tokens& model = runs.front();
    if (std::ranges::any_of(runs, [&model](const Tokens& run) { return run.size() != model.size(); }))
        return true;
    const Tokens own = tokensOf(line);
    if (own.size() != model.size())
        return false;
    for (std::size_t at = 0; at < own.size(); ++at) {
        const bool isFixed =
            std::ranges::all_of(runs, [&](const Tokens& run) { return run[at] == model[at]; });
        const bool isAlwaysNumber =
            std::ranges::all_of(runs, [at](const Tokens& run) { return isNumber(run[at]); });
        const bool mayChange =
            !isFixed || isTiming(model, at) || (isTimeUnit(model[at]) && isTimeUnit(own[at]));
        if (own[at] != model[at] && (!mayChange || (isAlwaysNumber && !isNumber(own[at]))))
            return false;
    }
    return true;
}

OutputMatch difference(std::string_view before, std::string_view after)
{
    return {Sameness::Differs, terminalSafe(before.substr(0, longestQuote)),
            terminalSafe(after.substr(0, longestQuote))};
}

std::optional<OutputMatch> firstDifference(const std::vector<Lines>& written, const Lines& own,
                                           std::size_t count)
{
    for (std::size_t at = 0; at < count; ++at) {
        if (at >= own.size())
            return difference(written.front()[at], {});
        Lines models;
        for (const Lines& run : written)
            models.push_back(run[at]);
        if (!fits(models, own[at]))
            return difference(models.front(), own[at]);
    }
    return std::nullopt;
}

bool hasSameLines(Lines one, Lines other)
{
    std::ranges::sort(one);
    std::ranges::sort(other);
    return one == other;
}

std::optional<OutputMatch> differenceOf(const std::vector<Lines>& written, const Lines& own, bool areCut)
{
    const auto [fewest, most] = std::ranges::minmax(written | std::views::transform(&Lines::size));
    if (areCut) // The last line may be half of one, or the program's answer to being ended.
        return firstDifference(written, own, std::max<std::size_t>(std::min(fewest, own.size()), 1) - 1);
    if (hasSameLines(written.front(), own))
        return std::nullopt;
    if (fewest == most) {
        if (std::optional<OutputMatch> found = firstDifference(written, own, most);
            found || own.size() == most)
            return found;
        return difference({}, own[most]);
    }
    // Where the number of lines varies, only the last has a known place. It is the one with the result.
    if (fewest == 0)
        return std::nullopt;
    std::vector<Lines> lasts;
    std::ranges::transform(written, std::back_inserter(lasts),
                           [](const Lines& run) { return Lines{run.back()}; });
    return firstDifference(lasts, own.empty() ? Lines{} : Lines{own.back()}, 1);
}

} // namespace

void Printed::add(std::string_view text)
{
    constexpr std::uint64_t fnvPrime = 0x100000001B3U;
    for (const char letter : text)
        m_digest = (m_digest ^ static_cast<unsigned char>(letter)) * fnvPrime;
    m_size += text.size();
    m_text += text;
    if (m_text.size() > 3 * keptAtEachEnd)
        m_text.erase(keptAtEachEnd, m_text.size() - 2 * keptAtEachEnd);
}

std::vector<std::string_view> Printed::lines() const
{
    // So that two runs keep the same lines, whatever the lengths of their timings.
    constexpr std::size_t linesAtEachEnd = 1000;
    const std::string_view text = m_text;
    const auto linesIn = [](std::string_view part) {
        Lines all;
        for (std::string_view line : split(part, '\n')) {
            line = trimmed(line);
            if (!line.empty())
                all.push_back(line.substr(line.rfind('\r') + 1));
        }
        return all;
    };
    if (isWhole())
        return linesIn(text);
    Lines kept = linesIn(text.substr(0, keptAtEachEnd));
    const Lines last = linesIn(text.substr(text.size() - keptAtEachEnd));
    const auto wholeOf = [&](const Lines& end) {
        return std::min(std::max<std::size_t>(end.size(), 1) - 1, linesAtEachEnd);
    };
    kept.resize(wholeOf(kept));
    kept.insert(kept.end(), last.end() - static_cast<std::ptrdiff_t>(wholeOf(last)), last.end());
    return kept;
}

std::string Printed::lastLine() const
{
    const Lines all = lines();
    return all.empty() ? "" : terminalSafe(all.back().substr(0, longestQuote));
}

OutputMatch matchOutput(std::span<const Printed> written, std::span<const Printed> swapped, bool areCut)
{
    const auto isLikeFirst = [&written](const Printed& run) { return run.isSameAs(written.front()); };
    const bool isSteady = std::ranges::all_of(written, isLikeFirst);
    if (isSteady && std::ranges::all_of(swapped, isLikeFirst))
        return {};
    std::vector<Lines> models;
    std::ranges::transform(written, std::back_inserter(models), &Printed::lines);
    for (const Printed& run : swapped) {
        if (const std::optional<OutputMatch> found = differenceOf(models, run.lines(), areCut))
            return *found;
        if (isSteady && !areCut && !run.isWhole() && !isLikeFirst(run))
            return {Sameness::Differs};
    }
    return {Sameness::Varies};
}

} // namespace streamscope

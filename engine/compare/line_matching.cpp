#include "compare/line_matching.h"

namespace streamscope {
namespace {

using Names = std::set<std::string>;
using Matches = std::vector<std::optional<std::size_t>>;
/// A function's lines in the order of the source, by their places in a side.
using Function = std::vector<std::size_t>;
using File = std::map<std::string, Function>;
using Files = std::map<std::string, File>;

/// Matching is quadratic. Past this many pairs, in generated code, only what has findings is matched.
constexpr std::size_t mostPairs = 1'000'000;
constexpr double leastLikeness = 0.5;

/// The share of all the names that both have.
double overlap(const Names& one, const Names& other)
{
    const auto shared = static_cast<double>(
        std::ranges::count_if(one, [&other](const std::string& name) { return other.contains(name); }));
    const double all = static_cast<double>(one.size() + other.size()) - shared;
    return all == 0 ? 1 : shared / all;
}

Files filesOf(std::span<const ProgramLine> lines)
{
    std::vector<std::pair<SourceFrame, std::size_t>> frames;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        if (std::optional<SourceFrame> frame = SourceFrame::fromText(lines[index].site))
            frames.emplace_back(std::move(*frame), index);
    }
    std::ranges::stable_sort(frames, {}, [](const auto& entry) { return entry.first.line; });
    Files files;
    for (const auto& [frame, index] : frames)
        files[frame.file][frame.function].push_back(index);
    return files;
}

/// How many names two paths end in alike. Two checkouts differ only in how their paths begin.
std::size_t sharedEnd(std::string_view one, std::string_view other)
{
    std::vector<std::string_view> first = split(one, '/');
    std::vector<std::string_view> second = split(other, '/');
    std::ranges::reverse(first);
    std::ranges::reverse(second);
    return static_cast<std::size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
}

Names functionsIn(const File& file)
{
    return {std::views::keys(file).begin(), std::views::keys(file).end()};
}

/// The likest first, so a file goes by its functions alone only where it was renamed.
std::vector<std::pair<const File*, const File*>> pairFiles(const Files& before, const Files& after)
{
    std::multimap<std::pair<std::size_t, double>, std::pair<const File*, const File*>, std::greater<>> likest;
    const bool areFew = before.size() * after.size() <= mostPairs;
    for (const auto& [path, file] : after) {
        if (const auto same = before.find(path); same != before.end()) {
            likest.insert({{noIndex, 1}, {&same->second, &file}});
            continue;
        }
        const Names functions = functionsIn(file);
        for (const auto& [oldPath, oldFile] : before | std::views::take(areFew ? std::ssize(before) : 0)) {
            const std::pair likeness{sharedEnd(oldPath, path), overlap(functionsIn(oldFile), functions)};
            if (likeness.first > 0 || likeness.second > leastLikeness)
                likest.insert({likeness, {&oldFile, &file}});
        }
    }
    std::set<const File*> taken;
    std::vector<std::pair<const File*, const File*>> pairs;
    for (const auto& [oldFile, file] : likest | std::views::values) {
        if (!taken.contains(oldFile) && !taken.contains(file)) {
            taken.insert({oldFile, file});
            pairs.emplace_back(oldFile, file);
        }
    }
    return pairs;
}

/// 0 for lines that cannot be one. Time and findings only choose among lines that do the same.
double likenessOf(const ProgramLine& one, const ProgramLine& other)
{
    // Reading a result and uploading an input make the same calls.
    if (!one.copies.empty() && !other.copies.empty() &&
        std::ranges::find_first_of(one.copies, other.copies) == one.copies.end())
        return 0;
    const double calls = overlap(one.calls, other.calls);
    const double deeds = (calls + overlap(one.kernels, other.kernels)) / 2;
    const bool haveFindings = one.hasFinding && other.hasFinding;
    if (calls == 0 || (deeds < leastLikeness && !(haveFindings && calls >= leastLikeness)))
        return 0;
    return deeds + (haveFindings ? 1 : 0) +
           ratio(std::min(one.host, other.host), std::max(one.host, other.host)) / 4;
}

class Matcher {
public:
    Matcher(std::span<const ProgramLine> before, std::span<const ProgramLine> after)
        : m_before(before), m_after(after), m_matches(after.size()), m_isTaken(before.size())
    {
    }

    Matches run() &&
    {
        const Files before = filesOf(m_before);
        const Files after = filesOf(m_after);
        for (const auto& [oldFile, file] : pairFiles(before, after)) {
            for (const auto& [name, function] : *file) {
                if (const auto old = oldFile->find(name); old != oldFile->end())
                    matchFunction(old->second, function);
            }
        }
        matchByName();
        return std::move(m_matches);
    }

private:
    void join(std::size_t old, std::size_t line)
    {
        m_matches[line] = old;
        m_isTaken[old] = true;
    }

    void matchFunction(Function before, Function after)
    {
        if (before.size() * after.size() > mostPairs) {
            std::erase_if(before, [this](std::size_t line) { return !m_before[line].hasFinding; });
            std::erase_if(after, [this](std::size_t line) { return !m_after[line].hasFinding; });
        }
        matchInOrder(before, after);
        // What has changed places must be unchanged otherwise.
        for (const std::size_t line : after) {
            for (const std::size_t old : before) {
                if (!m_matches[line] && !m_isTaken[old] && m_before[old].calls == m_after[line].calls &&
                    m_before[old].kernels == m_after[line].kernels &&
                    m_before[old].copies == m_after[line].copies &&
                    m_before[old].hasFinding == m_after[line].hasFinding)
                    join(old, line);
            }
        }
    }

    /// As diff does it: the pairs that keep their order and are likest in sum.
    void matchInOrder(const Function& before, const Function& after)
    {
        std::vector best(before.size() + 1, std::vector<double>(after.size() + 1));
        for (std::size_t old = 0; old < before.size(); ++old) {
            for (std::size_t line = 0; line < after.size(); ++line)
                best[old + 1][line + 1] =
                    std::max({best[old][line + 1], best[old + 1][line],
                              best[old][line] + likenessOf(m_before[before[old]], m_after[after[line]])});
        }
        for (std::size_t old = before.size(), line = after.size(); old > 0 && line > 0;) {
            if (best[old][line] == best[old][line - 1])
                --line;
            else if (best[old][line] == best[old - 1][line])
                --old;
            else
                join(before[--old], after[--line]);
        }
    }

    /// Operators, ranges, and functions without debugging information.
    void matchByName()
    {
        std::map<std::string, std::size_t> named;
        for (std::size_t old = 0; old < m_before.size(); ++old) {
            if (!SourceFrame::fromText(m_before[old].site))
                named.try_emplace(m_before[old].site, old);
        }
        for (std::size_t line = 0; line < m_after.size(); ++line) {
            if (const auto old = named.extract(m_after[line].site))
                join(old.mapped(), line);
        }
    }

    std::span<const ProgramLine> m_before;
    std::span<const ProgramLine> m_after;
    Matches m_matches;
    std::vector<bool> m_isTaken;
};

} // namespace

std::vector<std::optional<std::size_t>> matchLines(std::span<const ProgramLine> before,
                                                   std::span<const ProgramLine> after)
{
    return Matcher{before, after}.run();
}

} // namespace streamscope

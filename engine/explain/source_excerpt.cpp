#include "explain/source_excerpt.h"

#include "base/files.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

constexpr Bytes largestSource = mebibyte * 4;
constexpr int linesEachSide = 2;
constexpr std::size_t longestLine = 200;
constexpr std::size_t deepestPath = 32;

/// Keys and tokens live in hidden folders, and some settings there are Python. So do installed packages.
bool isHidden(const fs::path& file, const fs::path& folder)
{
    bool hidden = false;
    const auto own = std::ranges::mismatch(file, folder).in1;
    for (const fs::path& name : std::ranges::subrange{own, file.end()})
        hidden =
            name.native().starts_with('.') || (hidden && name != "site-packages" && name != "dist-packages");
    return hidden;
}

/// By where its links lead.
bool isSourceFile(const fs::path& file, const fs::path& folder)
{
    constexpr auto extensions = nameList(".py", ".pyx", ".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h",
                                         ".hh", ".hpp", ".inl", ".f90", ".cuf", ".rs");
    std::error_code ignored;
    return std::ranges::count(extensions, lowercase(file.extension().native())) > 0 &&
           !isHidden(file, fs::canonical(folder, ignored)) && is_regular_file(file, ignored);
}

/// "forward" of "Model.forward", "solve" of "ns::solve". Empty for "<module>" and its like.
std::string_view writtenName(std::string_view function)
{
    const std::string_view name = function.substr(function.find_last_of(".:") + 1);
    return name.substr(0, name.find('<'));
}

std::string shownLine(std::string_view line)
{
    std::string text;
    for (const char letter : line.substr(0, 2 * longestLine))
        text += letter == '\t' ? std::string(4, ' ') : std::string(1, letter);
    text = terminalSafe(text);
    text.erase(text.find_last_not_of(' ') + 1);
    std::size_t letters = 0;
    const auto end = std::ranges::find_if(
        text, [&letters](unsigned char byte) { return (byte & 0xC0U) != 0x80U && ++letters > longestLine; });
    return end == text.end() ? text : std::string{text.begin(), end} + "…";
}

void removeSharedIndentation(std::vector<std::string>& lines)
{
    std::size_t shared = std::string::npos;
    for (const std::string& line : lines)
        shared = std::min(shared, line.find_first_not_of(' '));
    for (std::string& line : lines)
        line.erase(0, shared);
}

std::optional<SourceExcerpt> excerptOf(std::string_view text, const SourceFrame& frame)
{
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    text.remove_prefix(text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0);
    text.remove_suffix(text.ends_with('\n') ? 1 : 0);
    const std::vector<std::string_view> lines = split(text, '\n');
    if (frame.line < 1 || frame.line > std::ssize(lines) || text.find('\0') != std::string_view::npos ||
        !contains(text, writtenName(frame.function)))
        return std::nullopt;
    SourceExcerpt excerpt{std::max(frame.line - linesEachSide, 1), frame.line};
    for (const std::string_view line :
         lines | std::views::take(frame.line + linesEachSide) | std::views::drop(excerpt.firstLine - 1))
        excerpt.lines.push_back(shownLine(line));
    removeSharedIndentation(excerpt.lines);
    return excerpt.ownLine().empty() ? std::nullopt : std::optional{excerpt};
}

std::vector<fs::path> placesOf(const fs::path& recorded, const fs::path& folder)
{
    std::vector<fs::path> places;
    fs::path end;
    for (auto name = recorded.end(); name != recorded.begin() && places.size() < deepestPath;) {
        --name;
        if (*name == "/" || *name == "..")
            break;
        end = end.empty() ? *name : *name / end;
        places.push_back(folder / end);
    }
    places.push_back(folder / recorded);
    std::ranges::reverse(places);
    return places;
}

} // namespace

std::optional<SourceExcerpt> sourceAround(const SourceFrame& frame, std::chrono::sys_seconds recordedAt,
                                          const fs::path& folder)
{
    for (const fs::path& place : placesOf(frame.file, folder)) {
        std::error_code error;
        const fs::path file = fs::canonical(place, error);
        if (error || !isSourceFile(file, folder))
            continue;
        std::optional<SourceExcerpt> excerpt;
        try {
            excerpt = excerptOf(readFile(file, largestSource), frame);
        } catch (const InputError&) {
            continue;
        }
        if (!excerpt)
            continue;
        const auto changedAt = std::chrono::floor<std::chrono::seconds>(
            std::chrono::file_clock::to_sys(last_write_time(file, error)));
        const bool isNewer = recordedAt != std::chrono::sys_seconds{} && changedAt > recordedAt;
        const std::string name = terminalSafe(place.lexically_relative(folder).native());
        if (place != folder / frame.file)
            excerpt->caveat =
                fmt::format("From ./{}{}.", name, isNewer ? ", which is newer than the recording" : "");
        else if (isNewer)
            excerpt->caveat = "The file is newer than the recording.";
        return excerpt;
    }
    return std::nullopt;
}

} // namespace streamscope

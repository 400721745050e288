#include "formats/shown_paths.h"

#include "base/installation.h"
#include "trace/stacks.h"

#include <fmt/format.h>

#include <cctype>

namespace streamscope {
namespace {

constexpr std::string_view separators = "/\\";

bool isInName(char letter)
{
    const auto byte = static_cast<unsigned char>(letter);
    return byte >= 0x80 || std::isalnum(byte) != 0 || contains("_-.@+$", {&letter, 1});
}

std::size_t nameLength(std::string_view text)
{
    return static_cast<std::size_t>(std::ranges::find_if_not(text, isInName) - text.begin());
}

/// On Windows a name may hold spaces, and then only the next folder tells where it ends.
std::size_t userNameLength(std::string_view text, bool mayHoldSpaces)
{
    const auto end = std::ranges::find_if_not(text, [](char c) { return isInName(c) || c == ' '; });
    return mayHoldSpaces && end != text.end() && contains(separators, {&*end, 1})
               ? static_cast<std::size_t>(end - text.begin())
               : nameLength(text);
}

/// Whether a folder's name says that it holds people's own: "home", "home01", "nfshome", "Users".
bool holdsHomes(std::string_view folder, bool isOutermost)
{
    const std::string name = lowercase(folder.substr(0, folder.find_last_not_of("0123456789") + 1));
    return name.ends_with("home") || name.ends_with("homes") || name == "users" ||
           (isOutermost && (name == "u" || name == "user" || name == "people"));
}

/// Of the home folder that `text` begins with, or 0.
std::size_t homeLength(std::string_view text, std::string_view own, bool beginsPath)
{
    for (const std::string_view home : {own, std::string_view{"/root"}}) {
        if (beginsPath && !home.empty() && text.starts_with(home) &&
            nameLength(text.substr(home.size())) == 0)
            return home.size();
    }
    for (const std::string_view separator : {"/", R"(\\)", R"(\)"}) {
        if (!text.starts_with(separator))
            continue;
        const std::string_view folder =
            text.substr(separator.size(), nameLength(text.substr(separator.size())));
        const std::string_view rest = text.substr(separator.size() + folder.size());
        if (!rest.starts_with(separator) || !holdsHomes(folder, beginsPath))
            continue;
        if (const std::size_t name = userNameLength(rest.substr(separator.size()), folder == "Users");
            name > 0)
            return text.size() - rest.size() + separator.size() + name;
    }
    return 0;
}

bool mayBeginPath(std::string_view before)
{
    const bool followsOption = before.size() >= 2 && before[before.size() - 2] == '-';
    return before.empty() || !isInName(before.back()) || followsOption;
}

std::string withTildes(std::string_view text)
{
    std::string own{environmentVariable("HOME").value_or("")};
    own.erase(own.find_last_not_of('/') + 1);
    std::string shown;
    while (!text.empty()) {
        const bool beginsPath = mayBeginPath(shown);
        const std::size_t home = homeLength(text, own, beginsPath);
        if (home == 0 || !beginsPath)
            shown += text.front();
        if (home > 0)
            shown += '~';
        text.remove_prefix(std::max<std::size_t>(home, 1));
    }
    return shown;
}

/// Unlike a range's name, such as "/encoder/layer.0/MatMul", a file's has an ending.
bool isFileName(std::string_view name)
{
    const std::size_t dot = name.find('.');
    return dot != std::string_view::npos && dot + 1 < name.size() &&
           std::ranges::any_of(name.substr(dot), [](unsigned char c) { return std::isalpha(c) != 0; });
}

/// Any folder may be somebody's, whatever a site calls it. So of a file's path only a library's part is
/// shown.
std::string withoutFolders(std::string_view path)
{
    constexpr auto systems =
        nameList("/usr/", "/lib/", "/lib64/", "/bin/", "/etc/", "/opt/", "/dev/", "/proc/");
    const std::size_t last = path.find_last_of(separators);
    const std::size_t home = path.rfind('~');
    const bool isSystems = home == std::string_view::npos &&
                           std::ranges::any_of(systems, [path](auto top) { return path.starts_with(top); });
    if (isSystems || !isFileName(path.substr(last + 1)))
        return std::string{path};
    const std::size_t folderEnd = path.find_last_not_of(separators, last);
    if (home != std::string_view::npos && home == folderEnd)
        return std::string{path.substr(home)};
    const std::size_t root = path.find_first_not_of(separators);
    // One folder, as in "/workspace/train.py", is a container's.
    if (home == std::string_view::npos &&
        (root > last || path.find_first_of(separators, root) == folderEnd + 1))
        return std::string{path};
    constexpr std::string_view packages = "-packages";
    const std::size_t library = path.rfind(packages, last);
    return fmt::format("{}…{}", home == std::string_view::npos ? "" : "~/",
                       path.substr(library == std::string_view::npos ? last : library + packages.size()));
}

/// Of the path from a root, a home folder or a parent that `text` begins with, or 0.
std::size_t pathLength(std::string_view text, std::string_view before)
{
    const auto isSeparator = [](char c) { return contains(separators, {&c, 1}); };
    const bool isInAddress =
        (before.ends_with(':') && text.starts_with("//") && !before.ends_with("file:")) ||
        (!before.empty() && isSeparator(before.back()));
    const bool isRooted = isSeparator(text.front()) || text.starts_with("../") || text.starts_with("~/") ||
                          text.starts_with("~\\");
    if (!isRooted || isInAddress || !mayBeginPath(before))
        return 0;
    const auto isInPath = [&](char c) { return isInName(c) || isSeparator(c) || c == '~'; };
    return static_cast<std::size_t>(std::ranges::find_if_not(text, isInPath) - text.begin());
}

} // namespace

std::string shortSite(std::string_view site)
{
    std::optional<SourceFrame> frame = SourceFrame::fromText(site);
    const std::size_t last = frame ? frame->file.find_last_of(separators) : std::string::npos;
    if (!frame || last == std::string::npos)
        return std::string{site};
    // Every package has an __init__.py.
    const bool needsFolder = last > 0 && frame->file.compare(last + 1, 2, "__") == 0;
    const std::size_t folders = (needsFolder ? frame->file.find_last_of(separators, last - 1) : last) + 1;
    return std::string{site}.erase(site.rfind(frame->file), folders);
}

std::string withoutHomeFolders(std::string_view text)
{
    if (text.find_first_of(separators) == std::string_view::npos)
        return std::string{text};
    const std::string marked = withTildes(text);
    std::string shown;
    for (std::size_t at = 0; at < marked.size();) {
        const std::string_view rest = std::string_view{marked}.substr(at);
        const std::size_t length = pathLength(rest, std::string_view{marked}.substr(0, at));
        shown += length == 0 ? std::string{rest.front()} : withoutFolders(rest.substr(0, length));
        at += std::max<std::size_t>(length, 1);
    }
    return shown;
}

} // namespace streamscope

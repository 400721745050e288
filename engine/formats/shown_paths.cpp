#include "formats/shown_paths.h"

#include "base/installation.h"
#include "trace/stacks.h"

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

/// Of the home folder that `text` begins with, or 0.
std::size_t homeLength(std::string_view text, std::string_view own, bool beginsPath)
{
    for (const std::string_view home : {own, std::string_view{"/root"}}) {
        if (beginsPath && !home.empty() && text.starts_with(home) &&
            nameLength(text.substr(home.size())) == 0)
            return home.size();
    }
    for (const std::string_view homes :
         {"/home/", "/homes/", "/Users/", "/users/", R"(\\Users\\)", R"(\Users\)"}) {
        if (!text.starts_with(homes))
            continue;
        if (const std::size_t name = userNameLength(text.substr(homes.size()), homes[1] != 'h'); name > 0)
            return homes.size() + name;
    }
    return 0;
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
    std::string own{environmentVariable("HOME").value_or("")};
    own.erase(own.find_last_not_of('/') + 1);
    std::string shown;
    while (!text.empty()) {
        const bool followsOption = shown.size() >= 2 && shown[shown.size() - 2] == '-';
        const bool beginsPath = shown.empty() || !isInName(shown.back()) || followsOption;
        const std::size_t home = homeLength(text, own, beginsPath);
        if (home == 0 || !beginsPath)
            shown += text.front();
        if (home > 0)
            shown += '~';
        text.remove_prefix(std::max<std::size_t>(home, 1));
    }
    return shown;
}

} // namespace streamscope

#include "trace/stacks.h"

#include <fmt/format.h>

#include <charconv>

namespace streamscope {
namespace {

constexpr std::string_view frameKey = "frame\t";
constexpr std::string_view activityKey = "activity\t";
constexpr std::string_view nativeKey = "native\t";
constexpr std::string_view libraryKey = "library\t";

std::optional<SourceFrame> frameOf(std::string_view file, std::string_view line, std::string_view function)
{
    int number = 0;
    const auto [end, error] = std::from_chars(line.begin(), line.end(), number);
    if (error != std::errc{} || end != line.end() || number <= 0)
        return std::nullopt;
    return SourceFrame{std::string{file}, number, std::string{function}};
}

} // namespace

std::string SourceFrame::text() const
{
    return terminalSafe(fmt::format("{}(), {}:{}", function, file, line));
}

std::optional<SourceFrame> SourceFrame::fromText(std::string_view site)
{
    constexpr std::string_view afterFunction = "(), ";
    constexpr std::string_view afterLine = "): ";
    if (const std::size_t end = site.find(afterFunction); end != std::string_view::npos) {
        const std::string_view place = site.substr(end + afterFunction.size());
        const std::size_t colon = place.rfind(':');
        if (colon == std::string_view::npos)
            return std::nullopt;
        return frameOf(place.substr(0, colon), place.substr(colon + 1), site.substr(0, end));
    }
    const std::size_t close = site.rfind(afterLine);
    const std::size_t open = site.rfind('(', close);
    if (close == std::string_view::npos || open == std::string_view::npos)
        return std::nullopt;
    return frameOf(site.substr(0, open), site.substr(open + 1, close - open - 1),
                   site.substr(close + afterLine.size()));
}

std::string_view pathInPackages(std::string_view file)
{
    for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
        if (const std::size_t at = file.rfind(folder); at != std::string_view::npos)
            return file.substr(at + folder.size());
    }
    const std::size_t at = file.rfind("/pytorch/torch/");
    return at == std::string_view::npos ? "" : file.substr(file.find('/', at + 1) + 1);
}

std::string SourceStack::text() const
{
    std::string text;
    for (const SourceFrame& frame : frames)
        text += fmt::format("{}{}\n", frameKey, frame.text());
    if (activity != HostActivity::Unknown)
        text += fmt::format("{}{}\n", activityKey, nameOf(activity));
    if (!native.empty())
        text += fmt::format("{}{}\n", nativeKey, terminalSafe(native));
    if (library)
        text += fmt::format("{}{}\n", libraryKey, library->text());
    return text;
}

SourceStack SourceStack::fromText(std::string_view arguments)
{
    SourceStack stack;
    for (const std::string_view line : split(arguments, '\n')) {
        if (line.starts_with(frameKey) && stack.frames.size() < mostFrames) {
            if (auto frame = SourceFrame::fromText(terminalSafe(line.substr(frameKey.size()))))
                stack.frames.push_back(std::move(*frame));
        } else if (line.starts_with(nativeKey)) {
            stack.native = terminalSafe(line.substr(nativeKey.size()));
        } else if (line.starts_with(libraryKey)) {
            stack.library = SourceFrame::fromText(terminalSafe(line.substr(libraryKey.size())));
        } else if (line.starts_with(activityKey)) {
            const auto& names = enumNames<HostActivity>;
            const auto* const name = std::ranges::find(names, line.substr(activityKey.size()));
            if (name != names.end())
                stack.activity = static_cast<HostActivity>(name - names.begin());
        }
    }
    return stack;
}

SourceStack stackOf(const Catalog& catalog, const SpanDetail& detail)
{
    SourceStack stack = SourceStack::fromText(catalog.string(detail.arguments));
    if (stack.frames.empty()) {
        if (auto frame = SourceFrame::fromText(catalog.string(detail.site)))
            stack.frames.push_back(std::move(*frame));
    }
    return stack;
}

} // namespace streamscope

#include "trace/labels.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstring>
#include <utility>

namespace streamscope {
namespace {

struct Algorithm {
    std::string_view sign;
    std::string_view name;
};

// The first sign found in a Thrust or CUB kernel's name decides.
constexpr auto algorithms = std::to_array<Algorithm>({
    {"uninitialized_fill", "uninitialized_fill"},
    {"RadixSort", "sort"},
    {"MergeSort", "sort"},
    {"__fill::", "fill"},
    {"__return_constant", "fill"},
    {"DeviceScan", "scan"},
    {"DeviceReduce", "reduce"},
    {"__reduce::", "reduce"},
    {"DeviceSelect", "select"},
    {"tabulate", "tabulate"},
    {"transform_kernel", "transform"},
    {"__transform::", "transform"},
    {"for_each", "for_each"},
});

/// What is left outside all brackets, up to the parameter list.
std::string withoutArguments(std::string_view name)
{
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    std::string bare;
    int depth = 0;
    int parentheses = 0; // In those of a template argument, < and > compare.
    for (std::size_t at = 0; at < name.size(); ++at) {
        const char c = name[at];
        if (name.substr(at).starts_with(anonymous))
            at += anonymous.size() - 1;
        else if (c == '(' && depth == 0 && !bare.empty() && bare.back() != ' ')
            break;
        else if (depth > 0 && (c == '(' || c == ')'))
            parentheses += c == '(' ? 1 : -1;
        else if (parentheses > 0)
            continue;
        else if (c == '<')
            ++depth;
        else if (c == '>')
            --depth;
        else if (depth == 0)
            bare += c;
    }
    return bare;
}

/// CUTLASS and its like launch everything through one template, whose argument is the kernel.
bool isLauncher(std::string_view function)
{
    return function == "Kernel" || function == "Kernel2" || function == "device_kernel";
}

std::string lastPartOf(const std::string& qualified)
{
    return qualified.substr(qualified.find_last_of(": ") + 1);
}

/// Takes one name, plain or nested, from the front of a mangled symbol. Returns its last part.
std::string_view takeMangledName(std::string_view& rest)
{
    std::string_view last;
    const bool isNested = rest.starts_with('N');
    rest.remove_prefix(isNested ? 1 : 0);
    while (last.empty() || isNested) {
        if (rest.starts_with('S') && rest.find('_') < 4) // A part that the symbol has had before.
            rest.remove_prefix(rest.find('_') + 1);
        rest.remove_prefix(rest.starts_with('L') ? 1 : 0);
        std::size_t length = 0;
        const auto [next, error] = std::from_chars(rest.begin(), rest.end(), length);
        if (error != std::errc{} || length == 0 || std::cmp_greater(length, rest.end() - next))
            break;
        last = {next, length};
        rest = {last.end(), rest.end()};
    }
    return last;
}

/// For a symbol that is too long or too new to demangle.
std::string_view functionInSymbol(std::string_view symbol)
{
    std::string_view rest = symbol.substr(2);
    const std::string_view function = takeMangledName(rest);
    if (isLauncher(function) && rest.starts_with('I')) {
        rest.remove_prefix(1);
        if (const std::string_view launched = takeMangledName(rest); !launched.empty())
            return launched;
    }
    return function.empty() ? symbol : function;
}

std::string functionIn(std::string_view fullName)
{
    if (fullName.starts_with("_Z"))
        return std::string{functionInSymbol(fullName)};
    // Only a C++ signature is taken apart: a name that a person chose stays whole.
    if (!fullName.ends_with(')') && !fullName.starts_with("void "))
        return std::string{fullName};
    const std::string bare = withoutArguments(fullName);
    if (contains(bare, "cub::") || contains(bare, "thrust::")) {
        const auto* const known = std::ranges::find_if(algorithms, [fullName](const Algorithm& algorithm) {
            return contains(fullName, algorithm.sign);
        });
        if (known != algorithms.end())
            return fmt::format("{}::{}", contains(bare, "cub::Device") ? "cub" : "thrust", known->name);
    }
    if (bare.ends_with(')'))
        return std::string{fullName};
    const std::string function = lastPartOf(bare);
    if (const std::size_t at = fullName.find(function + '<');
        isLauncher(function) && at != std::string_view::npos) {
        const std::string_view arguments = fullName.substr(at + function.size() + 1);
        const std::string launched =
            lastPartOf(withoutArguments(trimmed(arguments.substr(0, arguments.find_first_of("<,>")))));
        // A user's own Kernel<float> or Kernel<256> is better known as that.
        if (contains(bare, "cutlass") || contains(bare, "cudnn"))
            return launched.empty() ? function : launched;
    }
    return function.empty() ? std::string{fullName} : function;
}

} // namespace

std::string shortKernelName(std::string_view fullName)
{
    constexpr std::size_t longest = 120;
    std::string name = functionIn(fullName);
    if (name.size() <= longest)
        return name;
    // Generated names differ anywhere, so a mark of the whole keeps them apart.
    return fmt::format("{:.{}}…{:04x}", validUtf8(name), longest / 2,
                       std::hash<std::string>{}(name) & 0xffffU);
}

std::string spanLabel(const Catalog& catalog, DetailId detail)
{
    const SpanDetail& about = catalog.detail(detail);
    const std::string_view name = catalog.string(about.name);
    if (name.empty())
        return std::string{about.kind == SpanKind::Copy ? copyName(about.direction) : nameOf(about.kind)};
    return about.kind == SpanKind::Kernel ? shortKernelName(name) : std::string{name};
}

std::string_view copyName(CopyDirection direction)
{
    constexpr auto names =
        nameList("copy", "copy to device", "copy to host", "copy on device", "copy on host", "copy to peer");
    static_assert(names.size() == enumNames<CopyDirection>.size());
    return names.at(indexOf(direction));
}

std::string laneLabel(const Lane& lane)
{
    if (!lane.name.empty())
        return lane.name;
    if (lane.flavour == StreamFlavour::LegacyDefault)
        return "default stream";
    constexpr auto nouns = nameList("thread", "callback thread", "stream");
    return fmt::format("{} {}", nouns.at(indexOf(lane.kind)), lane.number);
}

std::string processLabel(const TraceInfo& info, ProcessId process)
{
    const auto known = std::ranges::find(info.processes, process, &ProcessInfo::id);
    if (known == info.processes.end() || known->name.empty())
        return fmt::format("process {}", indexOf(process));
    return fmt::format("{} ({})", known->name, indexOf(process));
}

std::vector<LaneId> displayOrder(const Catalog& catalog)
{
    std::vector<LaneId> order;
    std::vector<std::string> labels;
    for (const Lane& lane : catalog.lanes()) {
        order.push_back(static_cast<LaneId>(order.size()));
        labels.push_back(laneLabel(lane));
    }
    const auto group = [&catalog](LaneId id) {
        const Lane& lane = catalog.lane(id);
        return std::tuple{lane.process, lane.kind == LaneKind::CallbackThread, lane.isStream(), lane.device};
    };
    std::ranges::stable_sort(order, [&](LaneId a, LaneId b) {
        if (group(a) != group(b))
            return group(a) < group(b);
        // Compares digits as numbers, so that stream 2 comes before stream 10.
        return ::strverscmp(labels[indexOf(a)].c_str(), labels[indexOf(b)].c_str()) < 0;
    });
    return order;
}

} // namespace streamscope

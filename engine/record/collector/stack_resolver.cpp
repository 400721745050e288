#include "record/collector/stack_resolver.h"

#include "base/enum_names.h"
#include "protocol/raw_stack.h"
#include "trace/labels.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <charconv>
#include <filesystem>

namespace streamscope {
namespace {

/// A function and the line that it had reached. Inlining puts several at one address.
struct Place {
    std::string function;
    std::string source;
    int line = 0;
};

std::string fileName(std::string_view path)
{
    return std::filesystem::path{path}.filename().string();
}

bool startsWithAny(std::string_view text, std::span<const std::string_view> prefixes)
{
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool isPlumbingFile(std::string_view path)
{
    return startsWithAny(fileName(path), nameList("libstreamscope_", "libcupti", "libcuda.", "libcudart",
                                                  "libc.", "libstdc++", "libpthread", "libffi", "ld-linux"));
}

/// The CUDA runtime and Thrust are linked into the program itself.
bool isPlumbing(const Place& place)
{
    constexpr auto functions = nameList("libcudart", "__cuda", "__device_stub", "__wrapper__device_stub",
                                        "thrust::", "cub::", "cuda::", "std::", "__gnu_cxx::", "_start");
    constexpr auto folders = nameList("/include/thrust/", "/include/cub/", "/include/cuda", "/include/cccl/",
                                      "/include/crt/", "/include/c++/", ".cudafe1.stub.c");
    const std::string_view name = place.function;
    const bool isCudaCall = name.starts_with("cuda") && name.size() > 4 && std::isupper(name[4]) != 0;
    return name.empty() || (isCudaCall && place.source.empty()) || startsWithAny(name, functions) ||
           std::ranges::any_of(folders,
                               [&](std::string_view folder) { return contains(place.source, folder); });
}

/// "ns::solve" for "void ns::solve<int>(int) [clone .cold]". A lambda goes by the function that holds it.
std::string bareName(const char* symbol)
{
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    std::string full = demangled(symbol != nullptr ? symbol : "");
    for (std::size_t at = full.find(anonymous); at != std::string::npos; at = full.find(anonymous))
        full.erase(at, anonymous.size());
    std::string name;
    int depth = 0;
    for (const char c : full) {
        if (depth == 0 && (c == '(' || c == '{' || c == '[' || c == '.'))
            break;
        if (c == '<' || c == '>')
            depth = std::max(0, depth + (c == '<' ? 1 : -1));
        else if (depth == 0 && c == ' ')
            name.clear(); // That was the return type.
        else if (depth == 0)
            name += c;
    }
    return name.ends_with("::") ? name.substr(0, name.size() - 2) : name;
}

Dwarf_Word numberOf(Dwarf_Die& entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) == 0 ? number : 0;
}

std::string functionOf(Dwarf_Die& entry)
{
    Dwarf_Attribute attribute;
    const char* symbol = dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_linkage_name, &attribute));
    const std::string name = bareName(symbol != nullptr ? symbol : dwarf_diename(&entry));
    return name == "operator" ? "lambda" : name;
}

/// The functions that hold an address, outermost first. dwarf_getscopes() misses those of local classes and
/// lambdas, whose entries lie inside functions that do not hold the address.
bool findFunctions(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& found)
{
    Dwarf_Die child;
    for (int next = dwarf_child(&parent, &child); next == 0; next = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        const bool holds = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                           dwarf_haspc(&child, address) > 0;
        if (holds)
            found.push_back(child);
        if (findFunctions(child, address, found) || holds)
            return true;
    }
    return false;
}

/// Innermost first.
std::vector<Place> placesAt(Dwfl_Module* module, Dwarf_Addr address)
{
    Place place;
    Dwarf_Addr bias = 0;
    Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
    std::vector<Dwarf_Die> functions;
    Dwarf_Files* files = nullptr;
    // libdw offers the nearest unit even for an address outside it, as those of a static library without -g
    // are.
    if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0 &&
        dwarf_getsrcfiles(unit, &files, nullptr) == 0) {
        findFunctions(*unit, address - bias, functions);
        const char* source = dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &place.line, nullptr,
                                           nullptr, nullptr);
        place.source = source != nullptr ? source : "";
    }
    std::vector<Place> places;
    for (; functions.size() > 1; functions.pop_back()) {
        Dwarf_Die& inlined = functions.back();
        place.function = functionOf(inlined);
        places.push_back(place);
        const char* caller = dwarf_filesrc(files, numberOf(inlined, DW_AT_call_file), nullptr, nullptr);
        place = {{}, caller != nullptr ? caller : "", static_cast<int>(numberOf(inlined, DW_AT_call_line))};
    }
    place.function = bareName(dwfl_module_addrname(module, address));
    places.push_back(place);
    return places;
}

} // namespace

std::string StackResolver::siteOf(std::string_view rawStack)
{
    for (const std::string_view frame : split(rawStack.substr(rawStackPrefix.size()), '\n')) {
        auto known = m_frames.find(frame);
        if (known == m_frames.end()) {
            std::uint64_t address = 0;
            const std::size_t space = frame.find(' ');
            const bool valid =
                space != std::string_view::npos &&
                std::from_chars(frame.begin(), frame.begin() + space, address, 16).ec == std::errc{};
            known =
                m_frames.emplace(frame, valid ? siteAt(std::string{frame.substr(space + 1)}, address) : "")
                    .first;
        }
        if (!known->second.empty())
            return known->second;
    }
    return {};
}

std::string StackResolver::siteAt(const std::string& file, std::uint64_t address)
{
    static constexpr Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_standard_find_debuginfo,
                                              .section_address = dwfl_offline_section_address};
    if (isPlumbingFile(file))
        return {};
    auto& session = m_files[file];
    if (!session) {
        session.reset(dwfl_begin(&callbacks), dwfl_end);
        dwfl_report_elf(session.get(), file.c_str(), file.c_str(), -1, 0, true);
        dwfl_report_end(session.get(), nullptr, nullptr);
    }
    Dwfl_Module* module = dwfl_addrmodule(session.get(), address);
    if (module == nullptr)
        return {};
    for (const Place& place : placesAt(module, address)) {
        if (isPlumbing(place))
            continue;
        return place.line > 0 ? fmt::format("{}(), {}:{}", place.function, fileName(place.source), place.line)
                              : fmt::format("{}(), {}", place.function, fileName(file));
    }
    return {};
}

} // namespace streamscope

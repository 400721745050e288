#include "record/collector/stack_resolver.h"

#include "base/text.h"
#include "protocol/raw_stack.h"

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

std::string bareName(const char* symbol)
{
    return bareFunctionName(symbol != nullptr ? symbol : "");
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
    Frame best;
    for (const std::string_view frame : split(rawStack.substr(rawStackPrefix.size()), '\n')) {
        auto known = m_frames.find(frame);
        if (known == m_frames.end()) {
            std::uint64_t address = 0;
            const std::size_t space = frame.find(' ');
            const bool valid =
                space != std::string_view::npos &&
                std::from_chars(frame.begin(), frame.begin() + space, address, 16).ec == std::errc{};
            known =
                m_frames
                    .emplace(frame, valid ? frameAt(std::string{frame.substr(space + 1)}, address) : Frame{})
                    .first;
        }
        if (known->second.origin == FrameOrigin::Program)
            return known->second.site;
        if (known->second.origin == FrameOrigin::Library)
            best = known->second;
    }
    return best.site;
}

StackResolver::Frame StackResolver::frameAt(const std::string& file, std::uint64_t address)
{
    static constexpr Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_standard_find_debuginfo,
                                              .section_address = dwfl_offline_section_address};
    if (originOfModule(fileName(file)) == FrameOrigin::Plumbing)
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
    Frame best;
    for (const Place& place : placesAt(module, address)) {
        const FrameOrigin origin = originOfFrame(place.function, fileName(file), place.source);
        if (origin < best.origin)
            best = {place.line > 0
                        ? fmt::format("{}(), {}:{}", place.function, fileName(place.source), place.line)
                        : fmt::format("{}(), {}", place.function, fileName(file)),
                    origin};
    }
    return best;
}

} // namespace streamscope

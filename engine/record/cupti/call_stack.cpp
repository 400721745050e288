#include "record/cupti/call_stack.h"

#include "protocol/raw_stack.h"
#include "record/cupti/host_log.h"

#include <execinfo.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

namespace streamscope {
namespace {

/// CUPTI, the driver and a framework's dispatcher take the first twenty or so.
constexpr int mostFrames = 48;

struct Frame {
    std::uintptr_t address = 0;
    std::string text;
};

/// Asks the system as little as it can, because the program is waiting.
std::string pathOf(const char* loadedName)
{
    std::error_code ignored;
    static const auto* const program =
        new std::string{std::filesystem::read_symlink("/proc/self/exe", ignored)};
    return *loadedName == '\0' ? *program : std::filesystem::absolute(loadedName, ignored).string();
}

int describeIfInside(dl_phdr_info* file, std::size_t /*size*/, void* data)
{
    auto& frame = *static_cast<Frame*>(data);
    const std::uintptr_t offset = frame.address - file->dlpi_addr;
    for (const auto& segment : std::span{file->dlpi_phdr, file->dlpi_phnum}) {
        if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz)
            continue;
        frame.text = fmt::format("{:x} {}\n", offset, pathOf(file->dlpi_name));
        return 1;
    }
    return 0;
}

} // namespace

std::string_view currentStack()
{
    std::array<void*, mostFrames> addresses{};
    const auto depth = static_cast<std::size_t>(backtrace(addresses.data(), mostFrames));

    static auto* const mutex = new std::mutex;
    static auto* const known = new std::map<std::array<void*, mostFrames>, std::string_view>;
    {
        const std::scoped_lock lock{*mutex};
        if (const auto found = known->find(addresses); found != known->end())
            return found->second;
    }
    std::string text{rawStackPrefix};
    // In a program built with a sanitizer, the stack begins with its wrapper of backtrace().
    const auto stack = std::span{addresses}.first(depth);
    const auto caller = std::ranges::find(stack, __builtin_return_address(0));
    for (void* returnAddress : std::span{caller == stack.end() ? stack.begin() : caller, stack.end()}) {
        Frame frame{reinterpret_cast<std::uintptr_t>(returnAddress) - 1};
        dl_iterate_phdr(describeIfInside, &frame);
        text += frame.text;
    }
    const std::scoped_lock lock{*mutex};
    return (*known)[addresses] = permanentText(text);
}

} // namespace streamscope

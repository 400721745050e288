// libFuzzer's entry points. `fuzz` alone names the targets, and `fuzz --target=NAME [--seeds=FOLDER] ...`
// fuzzes one, after writing its seeds into the folder. libFuzzer leaves options with two dashes to us.
#include "base/files.h"
#include "targets/targets.h"

#include <cstdint>
#include <cstdlib>
#include <span>

namespace {

using namespace streamscope;

fuzz::Target chosen;

std::string_view option(std::span<char*> arguments, std::string_view prefix)
{
    for (const std::string_view argument : arguments) {
        if (argument.starts_with(prefix))
            return argument.substr(prefix.size());
    }
    return {};
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming, readability-non-const-parameter): libFuzzer declares it.
extern "C" int LLVMFuzzerInitialize(int* count, char*** values)
{
    const std::span arguments{*values, static_cast<std::size_t>(*count)};
    std::string names;
    for (const fuzz::Target& target : fuzz::allTargets()) {
        names.append(target.name) += '\n';
        if (target.name == option(arguments, "--target="))
            chosen = target;
    }
    if (chosen.name.empty()) {
        std::fputs(names.c_str(), stdout);
        std::exit(option(arguments, "--target=").empty() ? 0 : 2);
    }
    if (const std::filesystem::path folder = option(arguments, "--seeds="); !folder.empty()) {
        int number = 0;
        for (const std::string& seed : chosen.seeds())
            writeFile(folder / ("seed-" + std::to_string(++number)), seed);
    }
    return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): likewise.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    fuzz::feed(chosen, {reinterpret_cast<const char*>(data), size});
    return 0;
}

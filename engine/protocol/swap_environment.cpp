#include "protocol/swap_environment.h"

#include "base/installation.h"
#include "protocol/cache_folder.h"
#include "protocol/helper_programs.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

constexpr const char* queuesVariable = "CUDA_DEVICE_MAX_CONNECTIONS";
constexpr const char* swappedQueuesVariable = "STREAMSCOPE_QUEUES";
constexpr const char* mostQueues = "32";

/// LD_PRELOAD splits at spaces and colons, and has no quoting.
bool canBePreloaded(const fs::path& library)
{
    return library.string().find_first_of(" :") == std::string::npos;
}

fs::path preloadablePath()
{
    fs::path library = recorderPath().replace_filename("libstreamscope_swap.so");
    std::error_code ignored;
    if (!fs::exists(library, ignored))
        throw GpuError(missingPart(library));
    if (canBePreloaded(library))
        return library;
    // It stays, since the program may start others long after the recording.
    fs::path link =
        fs::absolute(cacheFolder()) / fmt::format("{:x}", fs::hash_value(library)) / library.filename();
    fs::create_directories(link.parent_path(), ignored);
    fs::create_symlink(library, link, ignored);
    if (!canBePreloaded(link) || !fs::equivalent(link, library, ignored))
        throw GpuError(fmt::format("{} cannot be preloaded, because its path has a space or a colon. Install "
                                   "Streamscope elsewhere, or set XDG_CACHE_HOME to a folder without them.",
                                   library.string()));
    return link;
}

/// The user's own part comes first.
Setting extended(const char* variable, std::string_view more)
{
    const std::optional<std::string> own = environmentVariable(variable);
    return {variable, own ? fmt::format("{}:{}", *own, more) : std::string{more}};
}

} // namespace

std::vector<Setting> swapEnvironment(const RecordOptions& options)
{
    std::vector<Setting> environment;
    if (options.swaps.has(Swap::Queues) && !environmentVariable(queuesVariable))
        environment = {{queuesVariable, mostQueues}, {swappedQueuesVariable, mostQueues}};
    if (!options.preloadsSwaps())
        return environment;
    environment.push_back({swapsVariable, options.swaps.text()});
    environment.push_back(extended("LD_PRELOAD", preloadablePath().string()));
    // A program built with AddressSanitizer refuses to start behind any preloaded library.
    environment.push_back(extended("ASAN_OPTIONS", "verify_asan_link_order=0"));
    return environment;
}

bool hasSwappedQueues()
{
    return environmentVariable(swappedQueuesVariable) == mostQueues &&
           environmentVariable(queuesVariable) == mostQueues;
}

} // namespace streamscope

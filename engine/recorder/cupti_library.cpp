#include "recorder/cupti_library.h"

#include "base/installation.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

constexpr auto sonames = std::to_array({"libcupti.so.13", "libcupti.so.12"});
/// CUDA 12.4's: the first whose records all begin as ours do.
constexpr std::uint32_t oldestVersion = 22;
/// CUDA 13.0 before Update 1 can crash while it flushes.
constexpr std::uint32_t faultyVersion = 130000;

std::vector<fs::path> entriesStartingWith(const fs::path& folder, std::string_view prefix)
{
    std::vector<fs::path> found;
    std::error_code error;
    for (fs::directory_iterator entry{folder, error}, end; !error && entry != end; entry.increment(error)) {
        if (entry->path().filename().string().starts_with(prefix))
            found.push_back(entry->path());
    }
    std::ranges::sort(found, std::greater{});
    return found;
}

std::vector<fs::path> toolkitFolders()
{
    std::vector<fs::path> roots;
    for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
        if (const auto root = environmentVariable(name))
            roots.emplace_back(*root);
    }
    roots.emplace_back("/usr/local/cuda");
    std::ranges::copy(entriesStartingWith("/usr/local", "cuda-"), std::back_inserter(roots));
    roots.emplace_back("/opt/cuda");

    std::vector<fs::path> folders;
    for (const fs::path& root : roots)
        folders.insert(folders.end(), {root / "lib64", root / "extras/CUPTI/lib64"});
    return folders;
}

std::vector<fs::path> pythonFolders()
{
    std::vector<fs::path> prefixes;
    for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        if (const auto prefix = environmentVariable(name))
            prefixes.emplace_back(*prefix);
    }
    // An interpreter that is run by its path needs no activation. In a virtual environment it is a link.
    prefixes.push_back(fs::path{program_invocation_name}.parent_path().parent_path());
    prefixes.push_back(programDirectory().parent_path());
    if (const auto home = environmentVariable("HOME"))
        prefixes.push_back(fs::path{*home} / ".local");
    prefixes.emplace_back("/usr/local");

    std::vector<fs::path> folders;
    for (const fs::path& prefix : prefixes) {
        if (prefix.empty())
            continue;
        folders.push_back(prefix / "lib");
        for (const fs::path& python : entriesStartingWith(prefix / "lib", "python3")) {
            for (const char* packages : {"site-packages", "dist-packages"})
                folders.insert(folders.end(), {python / packages / "nvidia/cu13/lib",
                                               python / packages / "nvidia/cuda_cupti/lib"});
        }
    }
    return folders;
}

/// Throws CuptiError.
CuptiLibrary open(const fs::path& path, void* handle)
{
    const auto bind = [&]<typename Function>(Function& function, const char* symbol) {
        function = reinterpret_cast<Function>(dlsym(handle, symbol));
        if (function == nullptr)
            throw CuptiError(fmt::format("{} has no {}", path.string(), symbol));
    };
    CuptiLibrary library{path};
    decltype(&cuptiGetVersion) getVersion = nullptr;
    bind(getVersion, "cuptiGetVersion");
    if (Dl_info where{}; dladdr(reinterpret_cast<void*>(getVersion), &where) != 0)
        library.path = where.dli_fname;
    if (getVersion(&library.version) != CUPTI_SUCCESS || library.version < oldestVersion)
        throw CuptiError(fmt::format("{} is older than CUDA 12.4", library.path.string()));
    if (library.version == faultyVersion)
        throw CuptiError(
            fmt::format("{} is CUDA 13.0's first, which can crash; Update 1 mends it", path.string()));

    bind(library.getResultString, "cuptiGetResultString");
    bind(library.subscribe, "cuptiSubscribe");
    bind(library.enableCallback, "cuptiEnableCallback");
    bind(library.getCallbackName, "cuptiGetCallbackName");
    bind(library.getStreamId, "cuptiGetStreamIdEx");
    bind(library.getDeviceId, "cuptiGetDeviceId");
    bind(library.setThreadIdType, "cuptiSetThreadIdType");
    bind(library.setAttribute, "cuptiActivitySetAttribute");
    bind(library.registerClock, "cuptiActivityRegisterTimestampCallback");
    bind(library.registerBuffers, "cuptiActivityRegisterCallbacks");
    bind(library.enableActivity, "cuptiActivityEnable");
    bind(library.flushAll, "cuptiActivityFlushAll");
    bind(library.nextRecord, "cuptiActivityGetNextRecord");
    bind(library.droppedRecords, "cuptiActivityGetNumDroppedRecords");
    return library;
}

std::string_view adviceFor(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return ". Another profiler or debugger (Nsight, cuda-gdb, torch.profiler) holds CUPTI, which serves "
               "one at a time; run without it";
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES: return ". This machine allows profiling only to administrators";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return ". Profiling is not enabled for this virtual GPU";
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
        return ". Confidential computing forbids profiling";
    case CUPTI_ERROR_NOT_INITIALIZED:
        return ". The driver may be older than this CUPTI; name an older one with --cupti or "
               "STREAMSCOPE_CUPTI";
    default: return {};
    }
}

} // namespace

std::vector<fs::path> cuptiLibrariesAt(const fs::path& place)
{
    std::error_code ignored;
    if (fs::is_regular_file(place, ignored))
        return {place};
    std::vector<fs::path> found;
    for (const char* name : sonames) {
        if (fs::exists(place / name, ignored))
            found.push_back(place / name);
    }
    return found;
}

std::vector<fs::path> cuptiCandidates()
{
    std::vector<fs::path> found;
    for (const fs::path& folder : toolkitFolders())
        std::ranges::copy(cuptiLibrariesAt(folder), std::back_inserter(found));
    found.insert(found.end(), sonames.begin(), sonames.end());
    for (const fs::path& folder : pythonFolders())
        std::ranges::copy(cuptiLibrariesAt(folder), std::back_inserter(found));
    return found;
}

CuptiLibrary CuptiLibrary::load()
{
    std::string refusals;
    const auto attempt = [&](const fs::path& path, int flags) -> std::optional<CuptiLibrary> {
        void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | flags);
        try {
            if (handle != nullptr)
                return open(path, handle);
            if (path.has_parent_path())
                refusals += fmt::format(" {}.", dlerror());
        } catch (const CuptiError& error) {
            if (refusals.find(error.what()) == std::string::npos)
                refusals += fmt::format(" {}.", error.what());
        }
        return std::nullopt;
    };

    const auto chosen = environmentVariable("STREAMSCOPE_CUPTI");
    // A program that brings its own copy, as PyTorch does, must share it with us.
    for (const char* name : sonames) {
        if (const auto library = chosen ? std::nullopt : attempt(name, RTLD_NOLOAD))
            return *library;
    }
    for (const fs::path& path : chosen ? cuptiLibrariesAt(*chosen) : cuptiCandidates()) {
        if (const auto library = attempt(path, 0))
            return *library;
    }
    if (chosen)
        throw CuptiError(fmt::format("There is no usable CUPTI at {}.{}", *chosen, refusals));
    throw CuptiError(
        fmt::format("CUPTI was not found in the CUDA Toolkit, on the library path, or in a pip or conda "
                    "environment.{}",
                    refusals));
}

void CuptiLibrary::check(CUptiResult result, std::string_view what) const
{
    if (result == CUPTI_SUCCESS)
        return;
    const char* name = nullptr;
    if (getResultString(result, &name) != CUPTI_SUCCESS)
        name = "an unknown error";
    throw CuptiError(fmt::format("CUPTI failed to {}: {}{}.", what, name, adviceFor(result)));
}

} // namespace streamscope

#include "record/cupti/cupti_library.h"

#include "base/installation.h"
#include "record/cupti/cupti_search.h"
#include "record/cupti/loaded_objects.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <memory>
#include <set>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

/// CUDA 12.4's: the first whose records all begin as ours do.
constexpr std::uint32_t oldestVersion = 22;

struct Unloader {
    void operator()(void* handle) const { dlclose(handle); }
};
using LoadedLibrary = std::unique_ptr<void, Unloader>;

std::set<fs::path>& loadedByUs()
{
    static auto* const paths = new std::set<fs::path>; // The recorder's thread outlives static objects.
    return *paths;
}

/// Null if it cannot be loaded, and dlerror() says why.
LoadedLibrary loadBesideThePrograms(const fs::path& path)
{
    // Lazily, or a copy that the program has loaded would be bound anew.
    if (LoadedLibrary own{dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)})
        return own;
    LoadedLibrary library{dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)};
    // Also one that is refused, since not every version can be unloaded.
    if (library) {
        hideSoname(library.get());
        loadedByUs().insert(path);
    }
    return library;
}

/// Throws CuptiError.
CuptiLibrary bindTo(const fs::path& path, void* handle)
{
    CuptiLibrary library{path, handle};
    const auto bind = [&]<typename Function>(Function& function, const char* symbol) {
        function = reinterpret_cast<Function>(dlsym(handle, symbol));
        if (function == nullptr)
            throw CuptiError(fmt::format("It has no {}.", symbol));
    };
    decltype(&cuptiGetVersion) getVersion = nullptr;
    bind(getVersion, "cuptiGetVersion");
    if (std::uint32_t version = 0; getVersion(&version) == CUPTI_SUCCESS)
        library.version = version;
    if (library.version && *library.version < oldestVersion)
        throw CuptiError("It is older than CUDA 12.4.");

    bind(library.getResultString, "cuptiGetResultString");
    bind(library.subscribe, "cuptiSubscribe");
    bind(library.unsubscribe, "cuptiUnsubscribe");
    bind(library.finalize, "cuptiFinalize");
    bind(library.enableAllCallbacks, "cuptiEnableAllDomains");
    bind(library.enableCallback, "cuptiEnableCallback");
    bind(library.getCallbackName, "cuptiGetCallbackName");
    bind(library.getStreamId, "cuptiGetStreamIdEx");
    bind(library.getDeviceId, "cuptiGetDeviceId");
    bind(library.setThreadIdType, "cuptiSetThreadIdType");
    bind(library.setAttribute, "cuptiActivitySetAttribute");
    bind(library.registerClock, "cuptiActivityRegisterTimestampCallback");
    bind(library.registerBuffers, "cuptiActivityRegisterCallbacks");
    bind(library.enableActivity, "cuptiActivityEnable");
    bind(library.disableActivity, "cuptiActivityDisable");
    bind(library.setFlushPeriod, "cuptiActivityFlushPeriod");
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
               "one at a time, and was left to work";
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES: return ". This machine allows profiling only to administrators";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return ". Profiling is not enabled for this virtual GPU";
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
        return ". Confidential computing forbids profiling";
    case CUPTI_ERROR_NOT_INITIALIZED: return ". The driver may be older than this CUPTI";
    default: return {};
    }
}

} // namespace

CuptiLibrary CuptiLibrary::load(const std::function<void(const CuptiLibrary&)>& start)
{
    const auto chosen = environmentVariable("STREAMSCOPE_CUPTI");
    std::string refusals;
    for (const fs::path& path : chosen ? cuptiLibrariesAt(fs::absolute(*chosen)) : cuptiCandidates()) {
        LoadedLibrary loaded = loadBesideThePrograms(path);
        if (!loaded) {
            refusals += fmt::format(" {}.", dlerror());
            continue;
        }
        try {
            CuptiLibrary library = bindTo(path, loaded.get());
            std::ignore = loaded.release();
            if (start)
                start(library);
            return library;
        } catch (const CuptiTaken&) {
            throw;
        } catch (const CuptiError& error) {
            refusals += fmt::format(" {}: {}", path.string(), error.what());
        }
    }
    if (chosen)
        throw CuptiError(fmt::format("There is no usable CUPTI at {}.{}", *chosen, refusals));
    throw CuptiError(fmt::format("There is no usable CUPTI in a pip or conda environment, on the library "
                                 "path or in the CUDA Toolkit.{}",
                                 refusals));
}

bool CuptiLibrary::programHasAnother() const
{
    return std::ranges::any_of(loadedCuptiLibraries(), [this](const fs::path& copy) {
        std::error_code ignored;
        return !loadedByUs().contains(copy) && !fs::equivalent(copy, path, ignored);
    });
}

void CuptiLibrary::check(CUptiResult result, std::string_view what) const
{
    if (result == CUPTI_SUCCESS)
        return;
    const char* name = nullptr;
    if (getResultString(result, &name) != CUPTI_SUCCESS)
        name = "an unknown error";
    const std::string message = fmt::format("CUPTI failed to {}: {}{}.", what, name, adviceFor(result));
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        throw CuptiTaken(message);
    throw CuptiError(message);
}

} // namespace streamscope

#pragma once

#include "base/errors.h"

#include <cupti.h>

#include <filesystem>
#include <vector>

namespace streamscope {

/// CUPTI is missing, unfit or taken. The message says which, and what to do.
class CuptiError : public GpuError {
public:
    using GpuError::GpuError;
};

/// CUPTI's entry points. It is loaded at run time because it belongs to the machine's toolkit or to the
/// recorded program, and is never unloaded: it cannot be finalized safely.
struct CuptiLibrary {
    std::filesystem::path path;
    std::uint32_t version = 0;

    decltype(&cuptiGetResultString) getResultString = nullptr;
    decltype(&cuptiSubscribe) subscribe = nullptr;
    decltype(&cuptiEnableCallback) enableCallback = nullptr;
    decltype(&cuptiGetCallbackName) getCallbackName = nullptr;
    decltype(&cuptiGetStreamIdEx) getStreamId = nullptr;
    decltype(&cuptiGetDeviceId) getDeviceId = nullptr;
    decltype(&cuptiSetThreadIdType) setThreadIdType = nullptr;
    decltype(&cuptiActivitySetAttribute) setAttribute = nullptr;
    decltype(&cuptiActivityRegisterTimestampCallback) registerClock = nullptr;
    decltype(&cuptiActivityRegisterCallbacks) registerBuffers = nullptr;
    decltype(&cuptiActivityEnable) enableActivity = nullptr;
    decltype(&cuptiActivityFlushAll) flushAll = nullptr;
    decltype(&cuptiActivityGetNextRecord) nextRecord = nullptr;
    decltype(&cuptiActivityGetNumDroppedRecords) droppedRecords = nullptr;

    /// STREAMSCOPE_CUPTI if that is set, or else the first of cuptiCandidates() that is fit. Throws
    /// CuptiError.
    static CuptiLibrary load();

    /// Throws CuptiError.
    void check(CUptiResult result, std::string_view what) const;
};

/// The library itself, or the CUPTI libraries in a folder, newest first.
std::vector<std::filesystem::path> cuptiLibrariesAt(const std::filesystem::path& place);

/// Where CUPTI may be: the toolkit, the loader's path, then this program's conda or pip environment.
std::vector<std::filesystem::path> cuptiCandidates();

} // namespace streamscope

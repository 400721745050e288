#pragma once

#include "base/errors.h"

#include <cupti.h>

#include <filesystem>
#include <functional>
#include <optional>

namespace streamscope {

/// CUPTI is missing, unfit or taken. The message says which, and what to do.
class CuptiError : public GpuError {
public:
    using GpuError::GpuError;
};

/// Another tool has it, so no other copy would start either.
class CuptiTaken : public CuptiError {
public:
    using CuptiError::CuptiError;
};

/// CUPTI's entry points. It is loaded at run time because it belongs to the machine's toolkit or to the
/// recorded program. Once started it is never unloaded, since the driver calls into it.
struct CuptiLibrary {
    std::filesystem::path path;
    void* handle = nullptr;
    std::optional<std::uint32_t> version; ///< Newer ones tell it only where there is a driver.

    decltype(&cuptiGetResultString) getResultString = nullptr;
    decltype(&cuptiSubscribe) subscribe = nullptr;
    decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
    decltype(&cuptiFinalize) finalize = nullptr;
    decltype(&cuptiEnableCallback) enableCallback = nullptr;
    decltype(&cuptiEnableAllDomains) enableAllCallbacks = nullptr;
    decltype(&cuptiGetCallbackName) getCallbackName = nullptr;
    decltype(&cuptiGetStreamIdEx) getStreamId = nullptr;
    decltype(&cuptiGetDeviceId) getDeviceId = nullptr;
    decltype(&cuptiSetThreadIdType) setThreadIdType = nullptr;
    decltype(&cuptiActivitySetAttribute) setAttribute = nullptr;
    decltype(&cuptiActivityRegisterTimestampCallback) registerClock = nullptr;
    decltype(&cuptiActivityRegisterCallbacks) registerBuffers = nullptr;
    decltype(&cuptiActivityEnable) enableActivity = nullptr;
    decltype(&cuptiActivityDisable) disableActivity = nullptr;
    decltype(&cuptiActivityFlushPeriod) setFlushPeriod = nullptr;
    decltype(&cuptiActivityFlushAll) flushAll = nullptr;
    decltype(&cuptiActivityGetNextRecord) nextRecord = nullptr;
    decltype(&cuptiActivityGetNumDroppedRecords) droppedRecords = nullptr;

    /// The first copy that is fit and that `start` does not refuse with a CuptiError: of those at
    /// STREAMSCOPE_CUPTI if that is set, or else of cuptiCandidates(). Throws CuptiError.
    static CuptiLibrary load(const std::function<void(const CuptiLibrary&)>& start = {});

    /// Whether the program itself has loaded another copy.
    bool programHasAnother() const;
    /// CUDA 13.0 before Update 1 can crash in a flush, and hang when kernels are no longer to be recorded.
    bool isFragile() const { return version == 130000; }
    /// Throws CuptiError.
    void check(CUptiResult result, std::string_view what) const;
};

} // namespace streamscope

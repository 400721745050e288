#pragma once

#include "recorder/call_arguments.h"
#include "recorder/cupti_library.h"
#include "recorder/host_log.h"

namespace streamscope {

struct CallTracerOptions {
    /// Keep the stack of each call that took long.
    bool stacks = false;
    /// Time the program's host functions, by putting a wrapper in their place.
    bool hostFunctions = false;
    /// Take a kernel launch from the driver's call alone, and so under the name cuLaunchKernel. CUPTI charges
    /// for each layer that it reports, and libraries launch through the driver's without the runtime's.
    bool launchesFromDriver = false;
};

/// Whether a function can neither order work nor wait for it. Thrust makes eleven such calls for each launch.
bool isTrivialCall(std::string_view plainName);

/// Turns CUPTI's API callbacks into the threads' logs. A driver call inside a runtime call is not logged by
/// itself: it adds its arguments to the outer one. It runs on the program's threads, so it never throws.
class CallTracer {
public:
    CallTracer(const CuptiLibrary& cupti, CallTracerOptions options);

    /// The functions to subscribe to.
    std::vector<CUpti_CallbackId> functionsOf(CUpti_CallbackDomain domain) const;
    void onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& data) noexcept;
    /// A stream or a context is going, and its handle may come back as another's.
    void forgetHandles() { ++m_generation; }

    /// That of the latest call under a MutedScope.
    Correlation lastMutedCall() const { return m_lastMutedCall; }
    /// CUPTI's id for a stream of that context.
    std::optional<StreamRef> identify(CUcontext context, CUstream stream, bool perThreadDefault) const;

private:
    enum class Special : std::uint8_t { None, BeginCapture, EndCapture, HostFunction, StreamCallback };

    struct Function {
        std::string_view name; ///< Empty: not traced.
        std::string_view capturedName;
        CallRole role = CallRole::Other;
        ArgumentReader reader = nullptr;
        bool perThreadDefault = false;
        Special special = Special::None;
    };

    static std::vector<Function> tableOf(const CuptiLibrary& cupti, CUpti_CallbackDomain domain);
    void enter(const Function& function, const CUpti_CallbackData& data, ThreadLog& log);
    void leave(const Function& function, const CUpti_CallbackData& data, ThreadLog& log);
    void finishCall(const Function& function, bool succeeded, ThreadLog& log);
    bool isCapturing(std::optional<CUstream> stream, bool perThreadDefault) const;

    const CuptiLibrary& m_cupti;
    CallTracerOptions m_options;
    std::vector<Function> m_runtime;
    std::vector<Function> m_driver;
    std::atomic<std::uint64_t> m_generation = 1;
    std::atomic<int> m_captures = 0;
    std::atomic<Correlation> m_lastMutedCall = Correlation::None;
};

} // namespace streamscope

#pragma once

#include "record/cupti/call_arguments.h"
#include "record/cupti/call_sites.h"
#include "record/cupti/mapped_memory.h"
#include "record/cupti/site_costs.h"
#include "record/cupti/stream_captures.h"
#include "record/cupti/stream_directory.h"

namespace streamscope {

struct CallTracerOptions {
    /// For a user's program, as against the lab. Calls that took long are kept
    /// even if they can neither order work nor wait for it. A kernel launch is taken from the driver's call
    /// alone, and so under the name cuLaunchKernel: CUPTI charges for each layer that it reports, and
    /// libraries launch through the driver's without the runtime's.
    bool isUsersProgram = false;
    /// Time the program's host functions, by putting a wrapper in their place.
    bool hostFunctions = false;
    /// Null: calls get no site.
    CallSites* sites = nullptr;
};

/// Turns CUPTI's API callbacks into the threads' logs. A driver call inside a runtime call is not logged by
/// itself: it adds its arguments to the outer one. It runs on the program's threads, so it never throws.
class CallTracer {
public:
    CallTracer(const CuptiLibrary& cupti, CallTracerOptions options);

    /// The functions to subscribe to.
    std::vector<CUpti_CallbackId> functionsOf(CUpti_CallbackDomain domain) const;
    void onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& data) noexcept;

    StreamDirectory& streams() { return m_streams; }
    const StreamDirectory& streams() const { return m_streams; }
    MappedMemory& mappedMemory() { return m_mappedMemory; }
    const SiteCosts& siteCosts() const { return m_siteCosts; }
    /// That of the latest call under a MutedScope.
    Correlation lastMutedCall() const { return m_lastMutedCall; }

private:
    enum class Special : std::uint8_t {
        None,
        BeginCapture,
        EndCapture,
        HostFunction,
        StreamCallback,
        Mapping
    };

    struct Function {
        std::string_view name; ///< Empty: not traced.
        std::string_view capturedName;
        CallRole role = CallRole::Other;
        ArgumentReader reader = nullptr;
        bool perThreadDefault = false;
        bool isBystander = false;
        Special special = Special::None;
    };

    std::vector<Function> tableOf(CUpti_CallbackDomain domain) const;
    void enter(const Function& function, const CUpti_CallbackData& data, ThreadLog& log);
    void leave(const Function& function, CUpti_CallbackId id, const CUpti_CallbackData& data, ThreadLog& log);
    void finishCall(const Function& function, bool succeeded, ThreadLog& log);
    void locate(HostEvent& call, CallRole role);
    void followCaptures(const Function& function, const void* parameters, bool succeeded);

    const CuptiLibrary& m_cupti;
    CallTracerOptions m_options;
    std::vector<Function> m_runtime;
    std::vector<Function> m_driver;
    StreamDirectory m_streams{m_cupti};
    StreamCaptures m_captures;
    MappedMemory m_mappedMemory;
    SiteCosts m_siteCosts;
    std::atomic<Correlation> m_lastMutedCall = Correlation::None;
};

} // namespace streamscope

#include "record/cupti/call_tracer.h"

#include "record/cupti/host_function_timer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Above any CUPTI's count of functions, so that a newer one's are traced too.
constexpr CUpti_CallbackId mostFunctions = 2048;
/// Longer than a launch takes.
constexpr Duration slowBystander = 10us;

/// The outermost call that a thread is in.
struct PendingCall {
    int depth = 0;
    Correlation correlation = Correlation::None;
    CallArguments arguments;
    bool perThreadDefault = false;
    bool isBystander = false; ///< And so are all calls inside it.
    CUcontext context = nullptr;
};

thread_local constinit PendingCall pending;

/// These read what the thread or the library already has at hand, so they are never slow. Thrust and PyTorch
/// make about ten for each launch, and CUPTI charges for each that it reports.
bool onlyReadsLocalState(std::string_view name)
{
    constexpr auto names = nameList(
        "cudaGetLastError", "cudaPeekAtLastError", "cudaGetErrorName", "cudaGetErrorString", "cudaGetDevice",
        "cudaPushCallConfiguration", "cudaPopCallConfiguration", "cudaSetupArgument", "cuGetErrorName",
        "cuGetErrorString", "cuGetProcAddress", "cuGetExportTable", "cuCtxGetCurrent", "cuCtxGetDevice",
        "cuDevicePrimaryCtxGetState", "cuKernelGetName", "cuFuncGetName");
    return std::ranges::count(names, name) > 0;
}

/// Whether a function can neither order work nor wait for it.
bool isBystander(std::string_view name)
{
    // These look harmless, but they load code.
    if (callRoleOf(name) != CallRole::Other || name.ends_with("FuncGetAttributes") ||
        name.ends_with("GetFunction"))
        return false;
    constexpr auto parts =
        nameList("Get", "SetDevice", "Current", "IsCapturing", "Occupancy", "CanAccess", "ElapsedTime",
                 "Exchange", "Node", "PrimaryCtxRetain", "TotalMem", "ComputeCapability", "Register",
                 "Unregister", "SetAttribute", "TensorMap");
    return name == "cuInit" ||
           std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

bool canBeCaptured(CallRole role)
{
    return issuesWork(role) || role == CallRole::MallocAsync || role == CallRole::FreeAsync ||
           role == CallRole::EventRecord || role == CallRole::StreamWaitEvent;
}

/// Queries that find the GPU still busy would flood the trace. A loop of them is a wait all the same, so the
/// one that ends it is recorded as lasting from the first.
class Polling {
public:
    /// Whether to keep the call.
    bool admit(HostEvent& call, bool succeeded)
    {
        const bool isQuery = call.role == CallRole::Query;
        if (!isQuery || call.time.start - m_time.end > longestPause)
            m_failures = 0;
        if (isQuery && !succeeded) {
            m_time = {m_failures++ == 0 ? call.time.start : m_time.start, call.time.end};
            return false;
        }
        if (m_failures >= fewestInLoop)
            call.time.start = m_time.start;
        m_failures = 0;
        return true;
    }

private:
    static constexpr std::uint64_t fewestInLoop = 2;
    /// A thread that stays away for longer has work of its own.
    static constexpr Duration longestPause = std::chrono::milliseconds{2};

    Interval m_time;
    std::uint64_t m_failures = 0;
};

thread_local constinit Polling polling;

/// Since the thread's last kept call.
struct Unkept {
    Duration time{};
    std::uint32_t keptCalls = 0;
};

thread_local constinit Unkept unkept;

/// Reading the clock for every call would add to the cost that it measures. A prime falls in with no loop.
constexpr std::uint32_t timedOneIn = 13;

} // namespace

CallTracer::CallTracer(const CuptiLibrary& cupti, CallTracerOptions options)
    : m_cupti(cupti),
      m_options(options),
      m_runtime(tableOf(CUPTI_CB_DOMAIN_RUNTIME_API)),
      m_driver(tableOf(CUPTI_CB_DOMAIN_DRIVER_API))
{
}

std::vector<CallTracer::Function> CallTracer::tableOf(CUpti_CallbackDomain domain) const
{
    std::vector<Function> table(mostFunctions);
    for (CUpti_CallbackId id = 1; id < mostFunctions; ++id) {
        const char* fullName = nullptr;
        if (m_cupti.getCallbackName(domain, id, &fullName) != CUPTI_SUCCESS || fullName == nullptr)
            continue;
        const std::string_view name = plainCallName(fullName);
        if (!name.starts_with("cu") || onlyReadsLocalState(name) ||
            (isBystander(name) && !m_options.isUsersProgram))
            continue;
        Function& function = table[id];
        function.name = permanentText(name);
        function.role = callRoleOf(name);
        function.reader = argumentReaderFor(fullName);
        function.perThreadDefault = contains(fullName, "_ptsz") || contains(fullName, "_ptds");
        function.isBystander = isBystander(name);
        if (canBeCaptured(function.role))
            function.capturedName = permanentText(fmt::format("{}{}", capturedPrefix, name));
        if (name.starts_with("cuStreamBeginCapture"))
            function.special = Special::BeginCapture;
        else if (name == "cuStreamEndCapture")
            function.special = Special::EndCapture;
        else if (name == "cuLaunchHostFunc" && function.reader != nullptr)
            function.special = Special::HostFunction;
        else if (name == "cuStreamAddCallback" && function.reader != nullptr)
            function.special = Special::StreamCallback;
        else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && MappedMemory::isConcerned(id))
            function.special = Special::Mapping;
    }
    return table;
}

std::vector<CUpti_CallbackId> CallTracer::functionsOf(CUpti_CallbackDomain domain) const
{
    const auto& table = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? m_runtime : m_driver;
    std::vector<CUpti_CallbackId> ids;
    for (CUpti_CallbackId id = 0; id < table.size(); ++id) {
        const std::string_view name = table[id].name;
        const bool leftToDriver = m_options.isUsersProgram && name.starts_with("cudaLaunchKernel");
        if (!name.empty() && !leftToDriver)
            ids.push_back(id);
    }
    return ids;
}

void CallTracer::onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const CUpti_CallbackData& data) noexcept
try {
    ThreadLog& log = ThreadLog::current();
    if (log.muted > 0)
        m_lastMutedCall = Correlation{data.correlationId};
    if (log.muted > 0 || id >= mostFunctions)
        return;
    const Function& function = (domain == CUPTI_CB_DOMAIN_RUNTIME_API ? m_runtime : m_driver)[id];
    if (function.name.empty())
        return;
    // The call that starts CUDA, and with it this tracer, is seen only as it leaves.
    if (data.callbackSite == CUPTI_API_ENTER)
        enter(function, data, log);
    else if (pending.depth > 0)
        leave(function, id, data, log);
} catch (const std::exception&) {
    pending.depth = 0; // Out of memory: the call goes unrecorded, and the program goes on.
}

void CallTracer::enter(const Function& function, const CUpti_CallbackData& data, ThreadLog& log)
{
    if (pending.depth++ == 0) {
        pending = {.depth = 1, .correlation = Correlation{data.correlationId}, .isBystander = true};
        log.open({.role = function.role, .name = function.name, .correlation = pending.correlation});
        if (m_options.sites != nullptr)
            m_options.sites->setInCall(true);
    } else if (pending.correlation == Correlation::None) { // A swap's call has none of its own.
        pending.correlation = Correlation{data.correlationId};
        log.setCorrelation(pending.correlation);
    }
    pending.isBystander = pending.isBystander && function.isBystander;
    const bool queuesCallback =
        function.special == Special::HostFunction || function.special == Special::StreamCallback;
    // A graph runs its host functions again and again, and a wrapper is used up by one run. That would crash
    // the program, so it does not rest on knowing which streams a capture has reached.
    if (!queuesCallback || !m_options.hostFunctions || m_captures.any())
        return;
    CallArguments arguments;
    function.reader(data.functionParams, arguments);
    const HostEvent callback{.kind = SpanKind::Callback,
                             .name = "callback",
                             .correlation = pending.correlation,
                             .stream = m_streams.identify(
                                 data.context, explicitHandle(*arguments.stream, function.perThreadDefault))};
    void* parameters = const_cast<void*>(data.functionParams);
    if (function.special == Special::HostFunction)
        timeHostFunction(*static_cast<cuLaunchHostFunc_params*>(parameters), callback);
    else
        timeHostFunction(*static_cast<cuStreamAddCallback_params*>(parameters), callback);
}

void CallTracer::leave(const Function& function, CUpti_CallbackId id, const CUpti_CallbackData& data,
                       ThreadLog& log)
{
    // Both APIs return an int-sized status with 0 for success. A failed call's pointers may be anything.
    const bool succeeded =
        data.functionReturnValue != nullptr && *static_cast<int*>(data.functionReturnValue) == 0;
    const bool isOutermost = --pending.depth == 0;
    const HostEvent* call = log.innermost();
    // Loading code inside a launch makes copies and allocations of its own.
    const bool doesTheJob = isOutermost || (call != nullptr && call->role == function.role);
    if (succeeded && doesTheJob && function.reader != nullptr && data.functionParams != nullptr) {
        function.reader(data.functionParams, pending.arguments);
        pending.perThreadDefault = function.perThreadDefault;
    }
    if (data.context != nullptr)
        pending.context = data.context;
    if (succeeded && function.special == Special::Mapping)
        m_mappedMemory.follow(id, data.functionParams);
    if (m_captures.any() || function.special == Special::BeginCapture)
        followCaptures(function, data.functionParams, succeeded);
    if (isOutermost)
        finishCall(function, succeeded, log);
}

void CallTracer::finishCall(const Function& function, bool succeeded, ThreadLog& log)
{
    const CallArguments arguments = succeeded ? pending.arguments : CallArguments{};
    CUstream handle =
        arguments.stream ? explicitHandle(*arguments.stream, pending.perThreadDefault) : nullptr;
    const bool captured = m_captures.any() && !function.capturedName.empty() && m_captures.includes(handle);
    std::optional<StreamRef> stream;
    if (handle != nullptr && !captured)
        stream = m_streams.identify(pending.context, handle);
    std::uint32_t device = 0;
    if (arguments.address != 0 && m_cupti.getDeviceId(pending.context, &device) != CUPTI_SUCCESS)
        device = 0;

    const auto complete = [&](HostEvent& call) {
        if (captured) {
            call.name = function.capturedName;
            call.role = CallRole::Other;
            return true;
        }
        if (pending.isBystander && call.time.length() < slowBystander) {
            // A quick one's recorded time is about what CUPTI and we add to it.
            unkept.time += std::min<Duration>(call.time.length(), 500ns);
            return false;
        }
        call.stream = stream;
        call.bytes = arguments.bytes;
        call.event = arguments.event;
        call.address = arguments.address;
        call.device = stream ? stream->device : DeviceId{device};
        return polling.admit(call, succeeded);
    };
    CallSites* const sites = m_options.sites;
    log.close([&](HostEvent& call) {
        const bool isKept = complete(call);
        if (isKept && sites != nullptr)
            locate(call, function.role);
        return isKept;
    });
    if (sites != nullptr)
        sites->setInCall(false);
}

void CallTracer::locate(HostEvent& call, CallRole role)
{
    m_options.sites->locate(call, role);
    const Duration before = std::exchange(unkept.time, {});
    if (++unkept.keptCalls % timedOneIn == 0)
        m_siteCosts.add(role, monotonicNow() - call.time.end + before);
}

void CallTracer::followCaptures(const Function& function, const void* parameters, bool succeeded)
{
    // A capture that has gone wrong ends with an error.
    if (function.reader == nullptr || parameters == nullptr ||
        (!succeeded && function.special != Special::EndCapture))
        return;
    CallArguments arguments;
    function.reader(parameters, arguments);
    CUstream stream = explicitHandle(arguments.stream.value_or(nullptr), function.perThreadDefault);
    if (function.special == Special::BeginCapture)
        m_captures.begin(stream);
    else if (function.special == Special::EndCapture)
        m_captures.end(stream);
    else if (function.role == CallRole::EventRecord && !arguments.isExternal)
        m_captures.record(arguments.event, stream);
    else if (function.role == CallRole::StreamWaitEvent && !arguments.isExternal)
        m_captures.wait(stream, arguments.event);
}

} // namespace streamscope

#include "fake_cupti.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

namespace {

using Function = std::pair<CUpti_CallbackDomain, CUpti_CallbackId>;

// clang-format off
#define RUNTIME(name) {{CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name}, #name}
#define DRIVER(name) {{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name}, #name}
// clang-format on

bool hasFault(const std::string& fault)
{
    const char* faults = std::getenv("FAKE_CUPTI_FAULTS");
    return faults != nullptr && std::strstr(faults, (FAKE_CUPTI_NAME ":" + fault).c_str()) != nullptr;
}

struct State {
    const std::map<Function, const char*> names{RUNTIME(cudaLaunchKernel_v7000),
                                                RUNTIME(cudaLaunchCooperativeKernel_v9000),
                                                RUNTIME(cudaGetLastError_v3020),
                                                RUNTIME(cudaMalloc_v3020),
                                                RUNTIME(cudaFree_v3020),
                                                RUNTIME(cudaStreamQuery_v3020),
                                                RUNTIME(cudaStreamSynchronize_v3020),
                                                RUNTIME(cudaGetDeviceProperties_v12000),
                                                RUNTIME(cudaMemGetInfo_v3020),
                                                RUNTIME(cudaSetDevice_v3020),
                                                DRIVER(cuLaunchKernel),
                                                DRIVER(cuLaunchHostFunc),
                                                DRIVER(cuStreamBeginCapture_v2),
                                                DRIVER(cuStreamEndCapture),
                                                DRIVER(cuEventRecord),
                                                DRIVER(cuStreamWaitEvent),
                                                DRIVER(cuMemAlloc_v2),
                                                DRIVER(cuMemFree_v2),
                                                DRIVER(cuMemCreate),
                                                DRIVER(cuMemMap),
                                                DRIVER(cuMemUnmap),
                                                DRIVER(cuMemRelease)};
    /// A context points to its device's number.
    std::array<std::uint32_t, 2> devices{0, 1};
    std::atomic<bool> callsBack = true;
    std::atomic<bool> recordsKernels = false;
    CUpti_CallbackFunc subscriber = nullptr;
    void* userData = nullptr;
    std::set<Function> enabled;
    CUpti_BuffersCallbackRequestFunc requestBuffer = nullptr;
    CUpti_BuffersCallbackCompleteFunc completeBuffer = nullptr;
    std::atomic<std::uint32_t> lastCorrelation = 0;
    std::mutex mutex;
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0;
    std::size_t used = 0;
    std::size_t dropped = 0;

    CUcontext context(std::uint32_t device = 0) { return reinterpret_cast<CUcontext>(&devices.at(device)); }
    void handOver()
    {
        if (buffer != nullptr)
            completeBuffer(nullptr, 0, std::exchange(buffer, nullptr), std::exchange(size, 0),
                           std::exchange(used, 0));
    }
};

State& state = *new State;

} // namespace

namespace streamscope::test {

void createFakeContext()
{
    const CUpti_ResourceData data{.context = state.context()};
    if (state.subscriber != nullptr)
        state.subscriber(state.userData, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                         &data);
}

void createFakeStream(FakeStream& stream)
{
    const CUpti_ResourceData data{.context = state.context(stream.device),
                                  .resourceHandle = {reinterpret_cast<CUstream>(&stream)}};
    if (state.subscriber != nullptr)
        state.subscriber(state.userData, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_STREAM_CREATED, &data);
}

bool isFakeCuptiAtWork()
{
    return state.callsBack || state.recordsKernels;
}

std::uint32_t fakeCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, void* parameters,
                       const std::function<void()>& body, int status)
{
    thread_local std::uint32_t outer = 0;
    const std::uint32_t earlier = outer;
    outer = earlier != 0 ? earlier : ++state.lastCorrelation;

    CUpti_CallbackData data{.functionParams = parameters,
                            .functionReturnValue = &status,
                            .context = state.context(),
                            .correlationId = outer};
    for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
        data.callbackSite = site;
        if (state.callsBack && state.enabled.contains({domain, id}))
            state.subscriber(state.userData, domain, id, &data);
        if (site == CUPTI_API_ENTER && body)
            body();
    }
    return std::exchange(outer, earlier);
}

void reportFakeKernel(const CUpti_ActivityKernel9& kernel)
{
    const std::scoped_lock lock{state.mutex};
    if (!state.recordsKernels)
        return;
    if (state.used + sizeof kernel > state.size) {
        state.handOver();
        std::size_t mostRecords = 0;
        state.requestBuffer(&state.buffer, &state.size, &mostRecords);
    }
    if (state.buffer == nullptr) {
        ++state.dropped;
        return;
    }
    std::memcpy(state.buffer + state.used, &kernel, sizeof kernel);
    state.used += sizeof kernel;
}

} // namespace streamscope::test

// The parameters' names are CUPTI's.
// NOLINTBEGIN(readability-*)
CUptiResult cuptiGetVersion(std::uint32_t* version)
{
    if (hasFault("needs-driver"))
        return CUPTI_ERROR_UNKNOWN;
    *version = CUPTI_API_VERSION;
    if (hasFault("old"))
        *version = 18;
    if (hasFault("fragile"))
        *version = 130000;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text)
{
    *text = "a fake error";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback, void* userData)
{
    if (hasFault("taken") || state.subscriber != nullptr)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (hasFault("too-new"))
        return CUPTI_ERROR_NOT_INITIALIZED;
    state.subscriber = callback;
    state.userData = userData;
    if (hasFault("talks"))
        std::printf("%s started; ", FAKE_CUPTI_NAME);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/)
{
    state.subscriber = nullptr;
    state.enabled.clear();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize()
{
    return cuptiUnsubscribe(nullptr);
}

CUptiResult cuptiEnableAllDomains(std::uint32_t enable, CUpti_SubscriberHandle /*handle*/)
{
    state.callsBack = enable != 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t /*enable*/, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    state.enabled.emplace(domain, id);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char** name)
{
    const auto found = state.names.find({domain, id});
    if (found == state.names.end())
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = found->second;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream handle, std::uint8_t /*perThread*/,
                               std::uint32_t* id)
{
    const auto* stream = reinterpret_cast<const streamscope::test::FakeStream*>(handle);
    if (stream != nullptr && context != nullptr && context != state.context(stream->device))
        return CUPTI_ERROR_INVALID_STREAM;
    *id = stream != nullptr ? stream->id : 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, std::uint32_t* device)
{
    // Null stands for the current context.
    *device = context != nullptr ? *reinterpret_cast<const std::uint32_t*>(context) : 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType /*type*/)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute /*attribute*/, std::size_t* /*size*/,
                                      void* /*value*/)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc /*clock*/)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind /*kind*/)
{
    state.recordsKernels = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushPeriod(std::uint32_t /*milliseconds*/)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/)
{
    state.recordsKernels = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    state.requestBuffer = request;
    state.completeBuffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags)
{
    if (flags == 0 && hasFault("fragile"))
        std::abort();
    const std::scoped_lock lock{state.mutex};
    state.handOver();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t size, CUpti_Activity** record)
{
    std::uint8_t* next = *record == nullptr
                             ? buffer
                             : reinterpret_cast<std::uint8_t*>(*record) + sizeof(CUpti_ActivityKernel9);
    if (next >= buffer + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = reinterpret_cast<CUpti_Activity*>(next);
    return (*record)->kind == CUPTI_ACTIVITY_KIND_INVALID ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped)
{
    const std::scoped_lock lock{state.mutex};
    *dropped = std::exchange(state.dropped, 0);
    return CUPTI_SUCCESS;
}

#ifdef FAKE_CUPTI_IS_NEWER
extern "C" void cuptiOnlyInTheNewerCopy() {}
#endif
// NOLINTEND(readability-*)

// Plays a CUDA program and its driver on top of fake_cupti.h, so that the real recorder runs without a GPU.
// usage: fake-program CASE [COUNT], or fake-program train FILE
#include "fake_calls.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <thread>

namespace {

using namespace std::chrono_literals;
using namespace streamscope::test;

void driverCall(CUpti_CallbackId id, auto parameters)
{
    fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, id, &parameters);
}

void nested()
{
    cuLaunchKernel_params inner{.hStream = stream(1)};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchCooperativeKernel_v9000, nullptr,
             [&] { fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &inner); });
}

void solve()
{
    void* address = &streams;
    cudaMalloc_v3020_params allocation{&address, 4096};
    cudaFree_v3020_params release{address};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, &allocation);
    const std::function<void()> wait = [] { std::this_thread::sleep_for(60ms); };
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, &release, wait);
    std::printf("%d", __LINE__ - 1);
}

void spin(std::chrono::microseconds length)
{
    for (const auto end = std::chrono::steady_clock::now() + length;
         std::chrono::steady_clock::now() < end;) {
    }
}

namespace Kokkos { // NOLINT(readability-identifier-naming)
[[gnu::noinline]] void fence()
{
    cudaStreamSynchronize_v3020_params parameters{stream(0)};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020, &parameters);
}
} // namespace Kokkos

/// Two lines at one depth of the stack, whose numbers it prints.
void shortWaits()
{
    cudaStreamSynchronize_v3020_params parameters{stream(0)};
    constexpr auto id = CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020;
    const std::function<void()> wait = [] { spin(50us); };
    for (int index = 0; index < 1000; ++index) {
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, id, &parameters, wait);
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, id, &parameters);
    }
    std::printf("%d", __LINE__ - 3);
}

void inLibrary()
{
    Kokkos::fence();
    std::printf("%d", __LINE__ - 1);
}

void pauses()
{
    launches(16'400);
    for (int step = 0; step < 40; ++step) {
        launches(20);
        std::this_thread::sleep_for(1ms);
    }
}

/// Keeps the GPU full.
void busy()
{
    for (int index = 0; index < 100; ++index) {
        CUpti_ActivityKernel9 kernel = launch();
        kernel.start = std::chrono::steady_clock::now().time_since_epoch().count();
        std::this_thread::sleep_for(15ms);
        kernel.end = std::chrono::steady_clock::now().time_since_epoch().count();
        reportFakeKernel(kernel);
    }
}

void disorder()
{
    const std::array kernels{launch(), launch(), launch(), launch(), launch()};
    std::this_thread::sleep_for(60ms);
    run(kernels[2]);
    run(kernels[0]);
    reportFakeKernel(kernels[1]);
    std::this_thread::sleep_for(60ms);
    run(kernels[3]);
    reportFakeKernel({.kind = CUPTI_ACTIVITY_KIND_INVALID});
}

void ranges()
{
    launches(1);
    std::this_thread::sleep_for(1ms);
    nvtxRangePushA("step");
    const nvtxRangeId_t other = nvtxRangeStartW(L"r\u00e9glage");
    launches(2);
    const CUpti_ActivityKernel9 late = launch();
    nvtxRangeEnd(other);
    nvtxRangeEnd(other);
    nvtxRangePop();
    nvtxRangePop();
    std::this_thread::sleep_for(1ms);
    launches(4);
    run(late);
}

void callback()
{
    cuLaunchHostFunc_params parameters{stream(1),
                                       [](void* text) { std::printf("%s", static_cast<char*>(text)); },
                                       const_cast<char*>("called")};
    fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchHostFunc, &parameters);
    std::thread{parameters.fn, parameters.userData}.join();
}

void polling()
{
    cudaStreamQuery_v3020_params parameters{stream(0)};
    const auto query = [&](int status, const std::function<void()>& body) {
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamQuery_v3020, &parameters,
                 body, status);
    };
    // Each attempt has a kernel of its own, since a busy machine can make a pause in any one loop.
    for (int attempt = 0; attempt < 5; ++attempt) {
        const CUpti_ActivityKernel9 kernel = launch();
        query(cudaErrorNotReady, {});
        query(cudaErrorNotReady, [&] { run(kernel); });
        query(cudaErrorNotReady, {});
        query(cudaSuccess, {});
    }
}

void bystanders()
{
    for (const CUpti_CallbackId id :
         {CUPTI_RUNTIME_TRACE_CBID_cudaGetDeviceProperties_v12000,
          CUPTI_RUNTIME_TRACE_CBID_cudaMemGetInfo_v3020, CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020}) {
        for (int quick = 0; quick < 1000; ++quick)
            fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, id, nullptr);
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, id, nullptr, [] { std::this_thread::sleep_for(1ms); });
    }
}

void otherGpu()
{
    run(launch(3));
}

/// The second stream joins the first's capture, and the third does not.
void capture()
{
    auto* const event = reinterpret_cast<CUevent>(&streams);
    driverCall(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, cuStreamBeginCapture_v2_params{stream(0)});
    launch(0);
    run(launch(1));
    driverCall(CUPTI_DRIVER_TRACE_CBID_cuEventRecord, cuEventRecord_params{event, stream(0)});
    driverCall(CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent, cuStreamWaitEvent_params{stream(1), event});
    driverCall(CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent,
               cuStreamWaitEvent_params{stream(2), event, CU_EVENT_WAIT_EXTERNAL});
    launch(1);
    run(launch(2));
    cuLaunchHostFunc_params node{stream(1), [](void*) { std::printf("node "); }};
    fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchHostFunc, &node);
    driverCall(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, cuStreamEndCapture_params{stream(0)});
    launches(2);
    node.fn(node.userData);
    node.fn(node.userData);
}

/// Two pages whose handles go first, and one of the host's. After them one that is unmapped first.
void mapping()
{
    constexpr std::size_t page = 1 << 21;
    const auto map = [](CUmemGenericAllocationHandle handle, CUmemLocationType where) {
        const CUmemAllocationProp properties{.location = {where, 1}};
        driverCall(CUPTI_DRIVER_TRACE_CBID_cuMemCreate, cuMemCreate_params{&handle, page, &properties});
        driverCall(CUPTI_DRIVER_TRACE_CBID_cuMemMap, cuMemMap_params{handle * page, page, 0, handle});
    };
    for (const CUmemGenericAllocationHandle handle : {1, 2, 3}) {
        map(handle, handle < 3 ? CU_MEM_LOCATION_TYPE_DEVICE : CU_MEM_LOCATION_TYPE_HOST_NUMA);
        driverCall(CUPTI_DRIVER_TRACE_CBID_cuMemRelease, cuMemRelease_params{handle});
    }
    driverCall(CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, cuMemUnmap_params{page, 3 * page});
    map(1, CU_MEM_LOCATION_TYPE_DEVICE);
    driverCall(CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, cuMemUnmap_params{page, page});
    driverCall(CUPTI_DRIVER_TRACE_CBID_cuMemRelease, cuMemRelease_params{1});
}

void push(nvtxDomainHandle_t domain, const char* name)
{
    nvtxEventAttributes_t attributes{
        .version = NVTX_VERSION, .size = sizeof attributes, .messageType = NVTX_MESSAGE_TYPE_ASCII};
    attributes.message.ascii = name;
    nvtxDomainRangePushEx(domain, &attributes);
}

/// Launches 1 and 2 are in "step", and 2 and 3 in "library".
void domains()
{
    nvtxDomainHandle_t library = nvtxDomainCreateA("library");
    nvtxRangePushA("step");
    nvtxDomainRangePop(library);
    launches(1);
    push(library, "library");
    launches(1);
    nvtxRangePop();
    launches(1);
    nvtxDomainRangePop(nvtxDomainCreateA("library"));
    launches(1);
}

void payloads()
{
#ifdef NVTX_EXT_PAYLOAD_MODULEID
    const nvtxPayloadSchemaEntry_t entry{.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE,
                                         .type = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE};
    const nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                      NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                         .entries = &entry,
                                         .numEntries = 1};
    const std::array message{nvtxDomainRegisterStringA(nullptr, "payload")};
    const nvtxPayloadData_t data{nvtxPayloadSchemaRegister(nullptr, &schema), sizeof message, &message};
    nvtxRangePushA("step");
    nvtxRangePushPayload(nullptr, &data, 1);
    launches(1);
    nvtxRangePop();
    nvtxRangePushA("plain");
    nvtxRangePopPayload(nullptr, &data, 1);
    launches(1);
    nvtxRangePop();
    launches(1);
    say("has payloads");
#endif
}

void unended()
{
    nvtxRangeStartA("started");
    std::thread{nvtxRangePushA, "of a thread"}.join();
    launches(1);
    nvtxMarkA("mark");
    nvtxRangePushA("pushed");
}

void operators()
{
    for (int serial = 0; serial < 1000; ++serial) {
        const std::string number = std::to_string(serial);
        std::string name = "aten::mm, seq = " + number;
        name.append(", op_id = ")
            .append(number)
            .append(", sizes = [[8, 4]], input_op_ids = [(")
            .append(number)
            .append(",0)]");
        nvtxRangePushA(name.c_str());
        nvtxRangePop();
    }
}

void counters()
{
    for (int serial = 0; serial < 140'000; ++serial)
        nvtxMarkA(("request " + std::to_string(serial)).c_str());
}

/// As torch.profiler starts, and as a profiler that looks CUPTI up at run time does.
void ownProfiler(decltype(&cuptiSubscribe) subscribe)
{
    launches(3);
    launch(); // Still running.
    CUpti_SubscriberHandle handle = nullptr;
    say(subscribe(
            &handle, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr) ==
                CUPTI_SUCCESS
            ? "subscribed"
            : "refused");
    launches(2);
}

/// Prints and launches until there is a file of this name, and then says what has become of CUPTI.
void train(const std::filesystem::path& signal)
{
    for (int step = 0; step < 6000 && !exists(signal); ++step) {
        launches(1);
        say("step");
        std::this_thread::sleep_for(10ms);
    }
    for (int wait = 0; wait < 1000 && isFakeCuptiAtWork(); ++wait)
        std::this_thread::sleep_for(10ms);
    say(isFakeCuptiAtWork() ? "finished under the recorder" : "finished alone");
}

void inChild(auto action)
{
    if (fork() == 0) {
        action();
        std::exit(0);
    }
    wait(nullptr);
}

/// One child starts CUDA by itself, as a rank does. The other only names ranges, as a data loader does.
void family()
{
    nvtxRangePushA("before CUDA");
    inChild([] {
        setenv("CUDA_VISIBLE_DEVICES", "3", 1);
        setenv("RANK", "1", 1);
        startCuda();
        launches(2);
    });
    startCuda();
    launches(1);
    inChild([] {
        nvtxRangePushA("loading");
        nvtxRangePop();
    });
    std::thread{launches, 4}.join();
    nvtxRangePop();
}

} // namespace

int main(int count, char** values)
{
    const std::string name = count > 1 ? values[1] : "";
    if (name == "family") {
        family();
        return 0;
    }
    startCuda();
    if (name == "train")
        train(values[2]);
    else if (count > 2)
        launches(std::stol(values[2]));
    Cases cases{{"free", solve},
                {"short-waits", shortWaits},
                {"in-library", inLibrary},
                {"pauses", pauses},
                {"nested", nested},
                {"disorder", disorder},
                {"ranges", ranges},
                {"callback", callback},
                {"polling", polling},
                {"bystanders", bystanders},
                {"other-gpu", otherGpu},
                {"capture", capture},
                {"mapping", mapping},
                {"domains", domains},
                {"payloads", payloads},
                {"busy", busy},
                {"unended", unended},
                {"operators", operators},
                {"counters", counters},
                {"linked-profiler",
                 [] { ownProfiler([](auto... arguments) { return cuptiSubscribe(arguments...); }); }},
                {"loaded-profiler", [] {
                     ownProfiler(
                         reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(RTLD_DEFAULT, "cuptiSubscribe")));
                 }}};
    cases.merge(ncclCases());
    if (cases.contains(name))
        cases.at(name)();
    if (name == "linger") {
        say("lingering");
        std::this_thread::sleep_for(60s);
    }
}

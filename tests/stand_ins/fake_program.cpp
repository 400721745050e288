// Plays a CUDA program and its driver on top of fake_cupti.h, so that the real recorder runs without a GPU.
// usage: fake-program CASE [COUNT], or fake-program train FILE
#include "fake_cupti.h"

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
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using namespace streamscope::test;

std::array streams{FakeStream{13}, FakeStream{14}, FakeStream{15}, FakeStream{16, 1}};

CUstream stream(std::size_t index)
{
    return reinterpret_cast<CUstream>(&streams.at(index));
}

void startCuda()
{
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    if (void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr)
        reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
    createFakeContext();
    for (FakeStream& each : streams)
        createFakeStream(each);
}

void driverCall(CUpti_CallbackId id, auto parameters)
{
    fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, id, &parameters);
}

void say(const char* text)
{
    std::puts(text);
    std::fflush(stdout);
}

/// Makes the calls. The kernel is the caller's to run.
CUpti_ActivityKernel9 launch(std::size_t index = 0)
{
    cudaLaunchKernel_v7000_params outer{.stream = stream(index)};
    cuLaunchKernel_params inner{.hStream = stream(index)};
    CUpti_ActivityKernel9 kernel{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                 .deviceId = streams.at(index).device,
                                 .streamId = streams.at(index).id,
                                 .name = "_Z4workv"};
    kernel.correlationId =
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, &outer, [&] {
            fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &inner);
        });
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020, nullptr);
    return kernel;
}

void nested()
{
    cuLaunchKernel_params inner{.hStream = stream(1)};
    fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchCooperativeKernel_v9000, nullptr,
             [&] { fakeCall(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &inner); });
}

void run(CUpti_ActivityKernel9 kernel)
{
    kernel.start = std::chrono::steady_clock::now().time_since_epoch().count();
    kernel.end = kernel.start + 100;
    reportFakeKernel(kernel);
}

void launches(long count)
{
    for (long index = 0; index < count; ++index)
        run(launch(index % 2));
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

#ifdef NVTX_EXT_PAYLOAD_MODULEID
/// Names a range as NCCL does, with these numbers as its payload.
void ncclRange(const char* name, const std::map<std::string, std::uint64_t>& numbers,
               const std::function<void()>& body)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    std::vector<nvtxPayloadSchemaEntry_t> entries;
    std::vector<std::uint64_t> values;
    for (const auto& [label, value] : numbers) {
        entries.push_back(
            {.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64, .name = label.c_str(), .offset = 8 * values.size()});
        values.push_back(value);
    }
    const nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                      NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                         .entries = entries.data(),
                                         .numEntries = entries.size()};
    const nvtxPayloadData_t data{nvtxPayloadSchemaRegister(domain, &schema), 8 * values.size(),
                                 values.data()};
    nvtxEventAttributes_t attributes{
        .version = NVTX_VERSION, .size = sizeof attributes, .messageType = NVTX_MESSAGE_TYPE_ASCII};
    attributes.message.ascii = name;
    // A communicator's numbers are known only as its range ends.
    const bool makesCommunicator = numbers.contains("Rank");
    if (!makesCommunicator) {
        attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        attributes.reserved0 = 1;
        attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(&data);
    }
    nvtxDomainRangePushEx(domain, &attributes);
    body();
    if (makesCommunicator)
        nvtxRangePopPayload(domain, &data, 1);
    else
        nvtxDomainRangePop(domain);
}
#endif

void ncclOnTwoGpus()
{
#ifdef NVTX_EXT_PAYLOAD_MODULEID
    for (const std::uint64_t rank : {2, 3}) {
        ncclRange("ncclCommInitRank", {{"NCCL communicator ID", 0xabc}, {"No. of ranks", 4}, {"Rank", rank}},
                  [] {});
        std::this_thread::sleep_for(40ms); // The recorder may take the first for the process's rank.
    }
#endif
    launches(1);
}

/// Rank 2 of 4 all-reduces, and then sends and receives in a group, whose kernel comes after both calls.
void nccl()
{
#ifdef NVTX_EXT_PAYLOAD_MODULEID
    const auto communicate = [] {
        CUpti_ActivityKernel9 kernel = launch();
        kernel.name = "ncclDevKernel_Generic";
        run(kernel);
    };
    const std::pair<std::string, std::uint64_t> group{"NCCL communicator ID", 0xabc};
    ncclRange("ncclCommInitRankConfig", {group, {"No. of ranks", 4}, {"Rank", 2}}, [] {});
    ncclRange("ncclAllReduce", {group, {"Message size [bytes]", 4096}}, communicate);
    ncclRange("ncclSend", {group, {"Message size [bytes]", 64}, {"Peer rank", 3}}, [] {});
    ncclRange("ncclRecv", {group, {"Message size [bytes]", 32}, {"Peer rank", 1}}, [] {});
    communicate();
    say("has payloads");
#endif
}

/// One of three ranks, which meet by adding a byte to a file. Rank 1 is slow to load its batch.
void rank()
{
    constexpr std::uintmax_t ranks = 3;
    const char* number = std::getenv(std::getenv("PMIX_RANK") != nullptr ? "PMIX_RANK" : "SLURM_PROCID");
    for (std::uintmax_t step = 1; step <= 12; ++step) {
        nvtxRangePushA("load_batch");
        std::this_thread::sleep_for(std::stoi(number) == 1 ? 50ms : 0ms);
        nvtxRangePop();
        run(launch());
        CUpti_ActivityKernel9 kernel = launch();
        kernel.name = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";
        kernel.start = std::chrono::steady_clock::now().time_since_epoch().count();
        cudaStreamSynchronize_v3020_params parameters{stream(0)};
        fakeCall(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020,
                 &parameters, [&] {
                     std::ofstream{"arrivals", std::ios::app} << '.';
                     while (std::filesystem::file_size("arrivals") < step * ranks)
                         std::this_thread::sleep_for(100us);
                     kernel.end = std::chrono::steady_clock::now().time_since_epoch().count();
                 });
        reportFakeKernel(kernel);
    }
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
    const std::map<std::string, void (*)()> cases{
        {"free", solve},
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
        {"nccl", nccl},
        {"nccl-on-two-gpus", ncclOnTwoGpus},
        {"rank", rank},
        {"unended", unended},
        {"operators", operators},
        {"counters", counters},
        {"linked-profiler",
         [] { ownProfiler([](auto... arguments) { return cuptiSubscribe(arguments...); }); }},
        {"loaded-profiler", [] {
             ownProfiler(reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(RTLD_DEFAULT, "cuptiSubscribe")));
         }}};
    if (cases.contains(name))
        cases.at(name)();
    if (name == "linger") {
        say("lingering");
        std::this_thread::sleep_for(60s);
    }
}

// The cases of fake-program that play a rank of a job.
#include "fake_calls.h"

#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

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

} // namespace

Cases ncclCases()
{
    return {{"nccl", nccl}, {"nccl-on-two-gpus", ncclOnTwoGpus}, {"rank", rank}};
}

} // namespace streamscope::test

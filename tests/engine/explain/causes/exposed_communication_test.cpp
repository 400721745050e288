#include "engine/explain/stalls.h"
#include "trace/communication.h"

namespace streamscope::test {
namespace {

using ExposedCommunicationCause = ScriptTest;

constexpr std::string_view allReduce = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";

void takesTurnsProgram(HostScript& host, bool stalled)
{
    for (int layer = 0; layer < 6; ++layer) {
        host.run(1, 2000);
        host.run(stalled ? 1 : 2, 1500, allReduce, stalled ? 0 : host.chain(1, 2));
    }
    host.run(1, 2000);
}
const Stall takesTurns{"CollectivesInTurn", Cause::ExposedCommunication, takesTurnsProgram};

TEST_F(ExposedCommunicationCause, AStreamOfItsOwnHidesIt)
{
    expectFoundAndCured(takesTurns);
    const Finding finding = explain(takesTurns.stalled()).findings.at(0);
    EXPECT_THAT(finding.advice, HasSubstr("stream of its own"));
    EXPECT_THAT(finding.summary, HasSubstr("cannot be told apart"));
}

TEST_F(ExposedCommunicationCause, ManySmallOnesCallForBuckets)
{
    run(1, 8000);
    for (int gradient = 0; gradient < 400; ++gradient)
        run(1, 30, allReduce);
    EXPECT_THAT(explain(finish()).findings.at(0).advice,
                testing::AllOf(HasSubstr("400 all-reduces"), HasSubstr("buckets")));
}

TEST_F(ExposedCommunicationCause, PyTorchsNameForACallOutranksAGenericKernels)
{
    run(1, 8000);
    for (int gradient = 0; gradient < 400; ++gradient) {
        const std::int64_t start = now++;
        run(1, 30, "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t");
        range("nccl:all_reduce", micros(start, now));
    }
    EXPECT_THAT(explain(finish()).findings.at(0).advice, HasSubstr("400 all-reduces"));
}

TEST_F(ExposedCommunicationCause, WithLittleComputeOverlapIsNotAdvised)
{
    run(1, 1000);
    run(1, 9000, allReduce);
    EXPECT_THAT(explain(finish()).findings.at(0).advice, HasSubstr("too little compute"));
}

TEST(CommunicationKernels, AreKnownByName)
{
    using enum Exchange;
    const std::map<std::string_view, std::optional<Exchange>> names{
        {"ncclDevKernel_ReduceScatter_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", ReduceScatter},
        {"ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*)", SendReceive},
        {"ncclDevKernel_Generic(ncclDevComm*)", Unknown},
        {"void nvshmemi_proxy_rma_entrypoint(void*)", Unknown},
        {"void deep_ep::intranode::dispatch<8, 768>(int4*)", AllToAll},
        {"void dpsk::ep::internode::combine<4>(int4*)", AllToAll},
        {"void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)", std::nullopt},
        {"void vllm::cross_device_reduce_2stage<half, 8>(void*)", AllReduce},
        {"void (anonymous namespace)::multimem_all_gather_kernel<16>(char*)", AllGather},
        {"void at::native::reduce_kernel<512, 1>(Op)", std::nullopt}};
    for (const auto& [name, exchange] : names) {
        const std::optional<CommunicationKernel> kernel = communicationKernelNamed(name);
        EXPECT_EQ(kernel ? std::optional{kernel->exchange} : std::nullopt, exchange) << name;
    }
}

} // namespace
} // namespace streamscope::test

#include "engine/steps/loop_script.h"
#include "formats/overview_report.h"

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class BudgetTest : public testing::Test, public LoopScript {
protected:
    std::string bound() const { return boundSentence(overviewOf(*trace(), nullptr)); }
};

TEST_F(BudgetTest, EachMomentCountsOnceForTheFirstPartThatHolds)
{
    kernel(1, micros(0, 400));
    kernel(2, micros(100, 300));
    kernel(3, micros(300, 600), "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)");
    add(stream(4), micros(500, 700), "", copyOf(CopyDirection::HostToDevice, mebibyte));
    add(builder.catalog().stream(process, DeviceId{1}, 1), micros(900, 1000),
        "void deep_ep::intranode::dispatch<8>(int4*)", {});
    const std::vector<GpuBudget> budget = budgetOf(*trace(), micros(0, 1000));
    ASSERT_EQ(budget.size(), 2U);
    EXPECT_THAT(budget[0].parts, ElementsAre(400us, 200us, 100us, 300us));
    EXPECT_THAT(budget[1].parts, ElementsAre(0us, 100us, 0us, 900us));
    EXPECT_THAT(budgetOf(*trace(), micros(350, 650)).at(0).parts, ElementsAre(50us, 200us, 50us, 0us));
}

TEST_F(BudgetTest, ABusyGpuIsBoundByItsTopKernels)
{
    kernel(1, micros(0, 700), "gemm");
    kernel(1, micros(720, 1000), "softmax");
    EXPECT_EQ(
        bound(),
        "It is bound by compute: kernels fill 98% of the time. The top kernels: gemm 70%, softmax 28%.");
}

TEST_F(BudgetTest, AnIdleGpuIsNot)
{
    kernel(1, micros(0, 10));
    kernel(1, micros(990, 1000));
    EXPECT_THAT(bound(), HasSubstr("not bound by the GPU, which is idle for 98%"));
}

TEST_F(BudgetTest, UploadsAreNamedWithTheirSpeed)
{
    add(stream(1), micros(0, 950), "", copyOf(CopyDirection::HostToDevice, Bytes{47'500'000}));
    kernel(1, micros(950, 1000));
    EXPECT_THAT(bound(), testing::AllOf(HasSubstr("bound by copies"),
                                        HasSubstr("copy to device 95% (45.3 MiB at 50 GB/s)")));
}

TEST_F(BudgetTest, TheGpuThatCommunicatesLeastIsTheOneThatOthersWaitFor)
{
    for (const std::uint32_t gpu : {0U, 1U, 2U})
        add(builder.catalog().stream(process, DeviceId{gpu}, 1), micros(gpu == 1 ? 900 : 0, 1000),
            "ncclDevKernel_AllReduce", {});
    EXPECT_THAT(bound(), HasSubstr("bound by communication"));
    EXPECT_THAT(overviewText(*trace(), overviewOf(*trace(), nullptr)),
                testing::AllOf(HasSubstr("Rank 1 is late"), HasSubstr("numbered in order of GPU")));
}

TEST_F(BudgetTest, AShortProgramIsToldThatItIsMostlyStartUp)
{
    startUp();
    for (int step = 0; step < 4; ++step)
        train();
    const TracePtr run = finish();
    EXPECT_THAT(stepSentence(*run, overviewOf(*run, findSteps(*run))),
                testing::AllOf(HasSubstr("4 steady steps"), HasSubstr("Start-up, 973 ms, most of the run")));
}

} // namespace
} // namespace streamscope::test

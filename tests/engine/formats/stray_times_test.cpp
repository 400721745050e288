#include "import_support.h"

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::int64_t oneSecond = 1'000'000;
constexpr std::int64_t day = 100'000 * oneSecond;
constexpr std::int64_t firstTime = 3 * day;

struct Record {
    std::string_view category;
    std::string_view name;
    std::int64_t start;
    std::int64_t length;
    int correlation;
};
using Records = std::vector<Record>;

/// Three kernels and a copy of 1 ms, each after its call, and a wait for them.
Records step(std::int64_t start = firstTime, int correlation = 1)
{
    Records records;
    for (std::int64_t index = 0; index < 4; ++index, ++correlation) {
        const bool copies = index == 2;
        records.push_back({"cuda_runtime", copies ? "cudaMemcpyAsync" : "cudaLaunchKernel", start + 6 * index,
                           5, correlation});
        records.push_back(
            {copies ? "gpu_memcpy" : "kernel", "work", start + 8 + 1000 * index, 1000, correlation});
    }
    records.push_back({"cuda_runtime", "cudaDeviceSynchronize", start + 30, 3990, correlation});
    return records;
}

bool isCall(const Record& record)
{
    return record.category == "cuda_runtime";
}

TracePtr read(const Records& records, std::vector<std::string> events = {})
{
    for (const auto& [category, name, start, length, correlation] : records)
        events.push_back(category == "cuda_runtime" || category == "cpu_op"
                             ? hostEvent(category, name, start, length, correlation)
                             : gpuEvent(category, name, 7, start, length,
                                        fmt::format(R"("correlation": {})", correlation)));
    return readJson(document(events, R"("baseTimeNanoseconds": 1700000000000000000,)"));
}

void expectOneDropped(const Records& records)
{
    const TracePtr trace = read(records);
    EXPECT_LT(trace->extent().length(), 5ms);
    EXPECT_EQ(trace->spanCount(), records.size() - 1);
    EXPECT_THAT(caveatsOf(*trace),
                ElementsAre(HasSubstr("1 record was dropped: their times are on another clock")));
}

TEST(StrayTimes, AnyLaunchKernelOrCopyOnAnotherClockIsDropped)
{
    for (std::size_t index = 0; index + 1 < step().size(); ++index) {
        for (const std::int64_t shift : {-day, day, -3 * oneSecond, 3 * oneSecond, -step()[index].start}) {
            SCOPED_TRACE(fmt::format("record {} by {}", index, shift));
            Records records = step();
            records[index].start += shift;
            expectOneDropped(records);
        }
    }
}

TEST(StrayTimes, SoIsOneWithOnlyItsStartOrItsEndThere)
{
    for (std::size_t index = 1; index + 1 < step().size(); ++index) {
        SCOPED_TRACE(index);
        Records records = step();
        records[index].length += day;
        expectOneDropped(records);
        records[index].start -= day;
        expectOneDropped(records);
    }
}

TEST(StrayTimes, SoAreAnEarlyWaitARangeAtZeroAndWorkWithoutACall)
{
    Records records = step();
    records.back().start -= day;
    expectOneDropped(records);
    records = step();
    records.push_back({"cpu_op", "aten::mm", 0, 5, 0});
    expectOneDropped(records);
    for (std::size_t index = 0; index < 4; ++index) {
        for (const std::int64_t shift : {-day, day}) {
            records = step();
            std::erase_if(records, isCall);
            records[index].start += shift;
            expectOneDropped(records);
        }
    }
}

TEST(StrayTimes, AZeroIsFoundWhereTheClockHasOnlyJustBegun)
{
    for (std::size_t index = 1; index < step().size(); ++index) {
        SCOPED_TRACE(index);
        Records records = step(oneSecond / 20);
        records[index].start = 0;
        expectOneDropped(records);
    }
}

TEST(StrayTimes, ARangeThatNeverEndsDoesNotReachToAStray)
{
    Records records = step();
    records[1].start += day;
    const TracePtr trace =
        read(records,
             {fmt::format(R"({{"ph": "B", "cat": "cpu_op", "name": "open", "pid": 40, "tid": 41, "ts": {}}})",
                          firstTime)});
    EXPECT_EQ(trace->time(named(trace, "open")).length(), 4020us);
}

TEST(StrayTimes, AGpuThatIsWhollyOnAnotherClockIsMovedToItsCalls)
{
    for (const std::int64_t shift : {-day, day}) {
        Records records = step();
        for (Record& record : records)
            record.start += isCall(record) ? 0 : shift;
        const TracePtr trace = read(records);
        EXPECT_EQ(trace->wall().length(), 4ms);
        EXPECT_THAT(caveatsOf(*trace),
                    ElementsAre(HasSubstr(shift < 0 ? "behind the host's" : "ahead of the host's")));
    }
}

TEST(StrayTimes, TruePausesAreKept)
{
    const Record launch{"cuda_runtime", "cudaLaunchKernel", firstTime + 5000, 5, 9};
    const auto wait = [](std::int64_t start, std::int64_t length) {
        return Record{"cuda_runtime", "cudaDeviceSynchronize", start, length, 10};
    };
    const std::map<std::string_view, Records> sequels{
        {"another step", step(firstTime + day, 6)},
        {"one more kernel",
         {{"cuda_runtime", "cudaLaunchKernel", firstTime + day, 5, 9},
          {"kernel", "k", firstTime + day + 8, 5, 9}}},
        {"one more call", {{"cuda_runtime", "cudaFree", firstTime + day, 5, 9}}},
        {"a long kernel", {launch, {"kernel", "k", firstTime + 5010, day, 9}}},
        {"a long kernel and its wait",
         {launch, {"kernel", "k", firstTime + 5010, day, 9}, wait(firstTime + 5010, day + 5)}},
        {"a kernel behind a long one",
         {launch, {"kernel", "k", firstTime + 4010, day, 8}, {"kernel", "k", firstTime + 4011 + day, 5, 9}}},
        {"a kernel held while the host waits",
         {launch, {"kernel", "k", firstTime + day, 5, 9}, wait(firstTime + 5010, day)}},
        {"a kernel held while the host sleeps",
         {launch, {"kernel", "k", firstTime + day, 5, 9}, wait(firstTime + day, 9)}},
        {"a long launch",
         {{"cuda_runtime", "cudaLaunchKernel", firstTime + 5000, day, 9},
          {"kernel", "k", firstTime + 5000 + day, 5, 9}}},
        {"an earlier run with higher correlations", step(firstTime - day, 50)},
    };
    for (const auto& [sequel, more] : sequels) {
        Records records = step();
        records.insert(records.end(), more.begin(), more.end());
        const TracePtr trace = read(records);
        EXPECT_GE(trace->extent().length(), 100'000s) << sequel;
        EXPECT_THAT(caveatsOf(*trace), IsEmpty()) << sequel;
    }
    Records fromZero{{"cuda_runtime", "cudaLaunchKernel", 0, 5, 1}, {"kernel", "k", 8, 5, 1}};
    std::ranges::copy(step(day, 2), std::back_inserter(fromZero));
    EXPECT_THAT(caveatsOf(*read(fromZero)), IsEmpty());
    Records withoutCalls = step();
    std::erase_if(withoutCalls, isCall);
    withoutCalls.push_back({"kernel", "k", firstTime + 600 * oneSecond, 5, 9});
    EXPECT_THAT(caveatsOf(*read(withoutCalls)), IsEmpty()) << "ten minutes, with no call to vouch for them";
}

} // namespace
} // namespace streamscope

#include "import_support.h"
#include "support/random_trace.h"

namespace streamscope {
namespace {

using namespace test;
using testing::IsEmpty;

/// The numbers of a kernel, its launch and a copy.
struct Written {
    std::string_view start = "5000000.25";
    std::string_view length = "1234.5";
    std::string_view pid = "2910";
    std::string_view correlation = "12000";
    std::string_view bytes = "4096";
    std::string_view grid = "[1024, 33, 1]";
    std::string_view blocksPerSm = "0.25";
};

TracePtr read(const Written& numbers)
{
    const std::string details = fmt::format(
        R"("blocks per SM": {0}, "occupancy": {{"share": {0}, "limits": [1,2]}}, "grid": {1}, "correlation": {2})",
        numbers.blocksPerSm, numbers.grid, numbers.correlation);
    return readJson(document(
        {gpuEvent("kernel", "k", 7, numbers.start, numbers.length, details),
         gpuEvent("gpu_memcpy", "Memcpy HtoD", 8, numbers.start, 1,
                  fmt::format(R"("bytes": {})", numbers.bytes)),
         fmt::format(R"({{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":{},"tid":1,"ts":{},)"
                     R"("dur":1,"args":{{"correlation":{}}}}})",
                     numbers.pid, numbers.start, numbers.correlation)},
        fmt::format(R"("share": {0}, "deviceProperties": [{{"id": 0.0, "load": {0}, "numSms": 1.32e2}}],)",
                    numbers.blocksPerSm)));
}

void expectLikeClean(const std::map<std::string_view, Written>& forms)
{
    const TracePtr clean = read({});
    ASSERT_EQ(clean->detail(SpanId{0}).shape.grid, (Extent3{1024, 33, 1}));
    for (const auto& [form, numbers] : forms) {
        const TracePtr trace = read(numbers);
        EXPECT_EQ(spanLines(*trace), spanLines(*clean)) << form;
        EXPECT_EQ(trace->info(), clean->info()) << form;
        EXPECT_EQ(trace->lane(SpanId{0}).process, ProcessId{2910}) << form;
        EXPECT_THAT(caveatsOf(*trace), IsEmpty()) << form;
    }
}

TEST(WrittenNumbers, ALocaleChangesNothing)
{
    expectLikeClean({
        {"PyTorch's fractions", {.blocksPerSm = "0,250000"}},
        {"TensorFlow's times", {.start = "5000000,25", .length = "1234,5"}},
        {"quoted", {.start = R"("5000000,25")", .length = R"("1234,5")"}},
        {"an exponent", {.start = "5,00000025e+06", .blocksPerSm = "2,5e-01"}},
        {"German", {"5.000.000,25", "1.234,5", "2.910", "12.000", "4.096", "[1.024, 33, 1]", "1.000,25"}},
        {"English", {"5,000,000.25", "1,234.5", "2,910", "12,000", "4,096", "[1,024, 33, 1]", "1,000.25"}},
        {"French", {"5\u202F000\u202F000,25", "1 234,5", "2 910", "12\u00A0000", "4 096", "[1 024, 33, 1]"}},
        {"Swiss", {"5'000'000.25", "1'234.5", "2'910", "12'000", "4'096", "[1'024, 33, 1]"}},
        {"Indian", {.start = "50,00,000.25"}},
        {"only the sizes grouped", {.bytes = "4.096", .grid = "[1.024, 33, 1]"}},
    });
}

TEST(WrittenNumbers, WholeOnesMayHaveAPointOrAnExponent)
{
    expectLikeClean({
        {"points",
         {.pid = "2910.0", .correlation = "12000.000", .bytes = "4096.", .grid = "[1024.0, 33.0, 1.0]"}},
        {"exponents",
         {.pid = "2.91e3", .correlation = "12E+3", .bytes = "4.096e3", .grid = "[1.024e3,33e0,1e0]"}},
        {"exponents alone", {.grid = "[1024e0, 330e-1, 1]"}},
        {"commas", {.pid = "2910,0", .bytes = "4096,0", .grid = "[1024,0, 33,0, 1,0]"}},
        {"quotes", {.grid = R"(["1024", "33.0", "1"])"}},
    });
}

TEST(WrittenNumbers, OtherTimesSettleWhatACommaMeansOrTheFileIsRefused)
{
    const auto lengthBeside = [](std::string_view start) {
        const TracePtr trace =
            readJson(document({kernelEvent("a", 7, 1, "1,234"), kernelEvent("b", 7, start, 1)}));
        return trace->time(SpanId{0}).length();
    };
    EXPECT_EQ(lengthBeside("2,5"), Duration{1234});
    EXPECT_EQ(lengthBeside("2000"), Duration{1234});
    EXPECT_THAT([&] { lengthBeside("7"); }, refusedWith("1,234", "decimals or thousands", "LC_NUMERIC=C"));
    EXPECT_THAT([&] { lengthBeside("2,000.5"); }, refusedWith("1,234"));
    for (const auto& [start, length] : {std::pair{"5,000,000", "1,234"}, std::pair{"5.000.000", "1.234"}})
        EXPECT_EQ(read({start, length})->time(SpanId{0}).length(), std::chrono::microseconds{1234}) << start;
}

} // namespace
} // namespace streamscope

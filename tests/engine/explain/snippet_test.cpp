#include "explain/words/snippet.h"
#include "support/files.h"
#include "support/program_output.h"

#include <gmock/gmock.h>

#include <set>

// The table of snippets itself. tests/gpu/advice runs the Python ones.
namespace streamscope::test {
namespace {

/// The names that a C++ snippet takes from the program around it.
constexpr std::string_view surroundings = R"(
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/memory.h>

#include <cstdint>
#include <functional>
#include <future>

extern cudaStream_t stream, streams[], producer, consumer, urgent, bulk;
extern cudaEvent_t copied, ready, done;
extern cudaGraphExec_t exec;
extern float *device, *host, *in, *out, *value, *results, *buffers[], *hosts[], *smallTo, *smallFrom, *largeTo, *largeFrom;
extern size_t bytes, smallBytes, largeBytes;
extern int n, streamCount, gpu, grid, block, step, batch;
extern thrust::device_vector<float> vector;
__global__ void kernel(float*) {}
void issue(int), issueStep(cudaStream_t), issueCopies(float*, cudaStream_t), otherWork(), work();
void post(std::function<void()>);
int prepare(int);
// What an algorithm does for its scratch space. A whole sort takes far longer to compile.
template <typename Policy>
void issueWith(Policy policy)
{
    const auto scratch = thrust::get_temporary_buffer<int>(policy, 1);
    thrust::return_temporary_buffer(policy, scratch.first, scratch.second);
}
)";

TEST(Snippets, EachHasANameOfItsOwnAndFitsTheTerminal)
{
    std::set<std::string_view> names;
    for (const Snippet* snippet : allSnippets()) {
        EXPECT_TRUE(names.insert(snippet->name()).second) << snippet->name();
        for (const Library library : {Library::CudaRuntime, Library::PyTorch, Library::Jax, Library::CuPy}) {
            for (const std::string_view line : split(snippet->textFor(library), '\n'))
                EXPECT_LE(line.size(), 85U) << line;
        }
    }
    EXPECT_GE(names.size(), 20U);
}

TEST(Snippets, TheCppOnesCompile)
{
    if (outputOf({"sh", "-c", "command -v nvcc"}).empty())
        GTEST_SKIP() << "nvcc is not on PATH";
    std::string source{surroundings};
    for (const Snippet* snippet : allSnippets())
        source += fmt::format("void snippet{}()\n{{\n{}\n}}\n", source.size(), snippet->texts().cuda);
    ASSERT_THAT(source, testing::HasSubstr("par_nosync"));
    const ScratchFolder folder;
    // The device's pass alone, which checks the host's code too.
    EXPECT_EQ(outputOf({"nvcc", "--ptx", "-Wno-deprecated-gpu-targets", folder.write("snippets.cu", source),
                        "-o", folder / "snippets.ptx"}),
              "");
    EXPECT_TRUE(std::filesystem::exists(folder / "snippets.ptx"));
}

TEST(Snippets, TheShellOnesDoWhatTheySay)
{
    const auto valueAfter = [](std::string_view before, std::string_view snippet, std::string_view name) {
        const Snippet* found = *std::ranges::find(allSnippets(), snippet, &Snippet::name);
        return outputOf({"sh", "-c",
                         fmt::format("{} {}\n{}\nprintenv {}", before.empty() ? "unset" : "export",
                                     before.empty() ? std::string{name} : fmt::format("{}={}", name, before),
                                     found->textFor(Library::Unknown), name)});
    };
    EXPECT_EQ(valueAfter("", "default-queues", "CUDA_DEVICE_MAX_CONNECTIONS"), "32\n");
    EXPECT_EQ(valueAfter("1", "default-queues", "CUDA_DEVICE_MAX_CONNECTIONS"), "1\n");
    EXPECT_EQ(valueAfter("1", "launches-block", "CUDA_LAUNCH_BLOCKING"), "");
}

} // namespace
} // namespace streamscope::test

// A Thrust loop as people write it: each batch has a stream of its own, and makes its vector afresh. It knows
// nothing of Streamscope. docs/swaps.md shows how to change its allocation while it runs.
// usage: streamscope-sample [STEPS]
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>

namespace {

/// Few enough to leave room on the GPU for the other batches.
constexpr unsigned rows = 8192;
constexpr unsigned columns = 128;
constexpr unsigned rounds = 128;
constexpr unsigned factor = 0x45d9f3bU;
constexpr unsigned inverse = 0x119de1f3U;
static_assert(factor * inverse == 1);

struct Scramble {
    unsigned* cells;
    unsigned seed;
    __device__ void operator()(unsigned row) const
    {
        for (unsigned cell = row; cell < rows * columns; cell += rows) {
            unsigned value = seed + cell;
            for (unsigned round = 0; round < rounds; ++round)
                value = (value ^ value >> 16U) * factor;
            cells[cell] = value;
        }
    }
};

struct Verify {
    const unsigned* cells;
    unsigned seed;
    unsigned* wrong;
    __device__ void operator()(unsigned row) const
    {
        for (unsigned cell = row; cell < rows * columns; cell += rows) {
            unsigned value = cells[cell];
            for (unsigned round = 0; round < rounds; ++round) {
                value *= inverse;
                value ^= value >> 16U;
            }
            if (value != seed + cell)
                atomicAdd(wrong, 1);
        }
    }
};

void check(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

using Stream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;

Stream makeStream()
{
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return {stream, cudaStreamDestroy};
}

void issueBatch(cudaStream_t stream, unsigned seed, unsigned* wrong)
{
    thrust::device_vector<unsigned> cells(rows * columns);
    const auto policy = thrust::cuda::par_nosync.on(stream);
    const thrust::counting_iterator<unsigned> firstRow{0};
    thrust::for_each_n(policy, firstRow, rows, Scramble{cells.data().get(), seed});
    thrust::for_each_n(policy, firstRow, rows, Verify{cells.data().get(), seed, wrong});
} // The vector is freed here.

} // namespace

int main(int argumentCount, char** arguments)
try {
    const long steps = argumentCount > 1 ? std::atol(arguments[1]) : 200;
    if (steps <= 0) {
        std::fputs("usage: streamscope-sample [STEPS]\n", stderr);
        return 2;
    }
    const std::array streams{makeStream(), makeStream(), makeStream(), makeStream()};
    thrust::device_vector<unsigned> wrong(1);
    unsigned seed = 0;
    for (long step = 0; step < steps; ++step) {
        for (const Stream& stream : streams)
            issueBatch(stream.get(), ++seed, wrong.data().get());
        check(cudaDeviceSynchronize());
        if (wrong[0] != 0) {
            std::printf("Step %ld gave a wrong result.\n", step);
            return 1;
        }
    }
    std::printf("All %ld steps gave right results.\n", steps);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}

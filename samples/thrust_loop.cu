// A Thrust loop as people write it: each batch makes its vectors afresh, and each algorithm its scratch
// space. It knows nothing of Streamscope. docs/swaps.md shows how to change its allocation while it runs.
// usage: streamscope-sample [STEPS]
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr unsigned count = 1U << 20U;
constexpr unsigned batches = 4;

/// The numbers from `first` on, each once, in a scrambled order.
struct Shuffled {
    unsigned first;
    __device__ unsigned operator()(unsigned index) const { return first + index * 2654435761U % count; }
};

bool sortsRightly(unsigned first)
{
    thrust::device_vector<unsigned> keys(count);
    thrust::tabulate(keys.begin(), keys.end(), Shuffled{first});
    thrust::sort(keys.begin(), keys.end());
    constexpr unsigned long long half = count / 2;
    return thrust::reduce(keys.begin(), keys.begin() + half, 0ULL) == half * first + half * (half - 1) / 2;
}

} // namespace

int main(int argumentCount, char** arguments)
try {
    const long steps = argumentCount > 1 ? std::atol(arguments[1]) : 200;
    if (steps <= 0) {
        std::fputs("usage: streamscope-sample [STEPS]\n", stderr);
        return 2;
    }
    for (long step = 0; step < steps; ++step) {
        for (unsigned batch = 0; batch < batches; ++batch) {
            if (!sortsRightly(step % 1000 * batches + batch)) {
                std::printf("Step %ld gave a wrong result.\n", step);
                return 1;
            }
        }
    }
    std::printf("All %ld steps gave right results.\n", steps);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}

#pragma once

#include "steps/steps.h"
#include "support/host_script.h"

#include <gmock/gmock.h>

namespace streamscope::test {

using namespace std::chrono_literals;

/// Parts of programs that have a main loop. Times are in microseconds.
class LoopScript : public HostScript {
public:
    /// A second of loading weights and running kernels that never come again.
    void startUp()
    {
        for (int tensor = 0; tensor < 30; ++tensor) {
            pause(30'000);
            issue("cudaMemcpyAsync", 1, 100, "", copyOf(CopyDirection::HostToDevice, mebibyte));
            synchronize(1);
        }
        run(1, 100, "initialize");
        pause(100'000);
    }

    void forward(std::int64_t length, int layers = 4)
    {
        run(1, 10, "embed");
        for (int layer = 0; layer < layers; ++layer) {
            for (const std::string_view kernel : {"norm", "attend", "gemm", "activate"})
                run(1, length / layers / 4 - 1, kernel);
        }
    }

    /// About `length` of GPU time, and no wait.
    void train(std::int64_t length = 8000)
    {
        forward(length - 24);
        run(1, 12, "update");
    }

    void inRange(std::string_view name, const std::function<void()>& body)
    {
        const std::int64_t start = now++;
        body();
        range(name, micros(start, now++));
    }
};

inline testing::Matcher<Duration> isNear(Duration expected, double share = 0.03)
{
    const auto margin = std::chrono::round<Duration>(expected * share);
    return testing::AllOf(testing::Ge(expected - margin), testing::Le(expected + margin));
}

} // namespace streamscope::test

#pragma once

#include "support/host_script.h"

#include <fmt/format.h>

namespace streamscope::test {

/// A training loop. In start-up a cudaFree holds "second init" back behind "init", and then the host pauses
/// for 200 ms. A step runs "forward" and "backward" for 4 ms each, and takes 11 ms if it stalls.
struct Training {
    int steps = 30;
    /// The host waits after each kernel, and then works: for 1 ms at line 10, and for 2 ms at line 20.
    bool stalls = true;
    /// Those that also run "evaluate" for 20 ms, from 0.
    std::vector<int> slow;
    /// How many operators lie around "forward".
    int depth = 0;
    /// How many ranges lie around the whole program.
    int outerFrames = 0;
    /// Those in which the host also pauses for 600 ms.
    std::vector<int> paused;

    TracePtr trace() const
    {
        HostScript script;
        const auto stallAt = [&](std::string_view site, std::int64_t work) {
            if (stalls) {
                script.waitForAll("cudaDeviceSynchronize", {.site = script.builder.catalog().intern(site)});
                script.pause(work);
            }
        };
        script.run(1, 30'000, "init");
        script.waitForAll("cudaFree");
        script.run(2, 30'000, "second init");
        script.waitForAll();
        script.pause(200'000);
        script.run(1, 100, "probe");
        script.waitForAll();
        for (int step = 0; step < steps; ++step) {
            const std::int64_t start = script.now++;
            script.run(1, 4000, "forward");
            for (int level = 0; level < depth; ++level)
                script.range(fmt::format("aten::op{}", level), micros(start + 1, script.now));
            stallAt("log(), train.cu:10", 1000);
            script.run(1, 4000, "backward");
            if (std::ranges::count(slow, step) > 0)
                script.run(1, 20'000, "evaluate");
            stallAt("check(), train.cu:20", 2000);
            if (std::ranges::count(paused, step) > 0)
                script.pause(600'000);
            script.range("step", micros(start, script.now));
        }
        for (int level = 0; level < outerFrames; ++level)
            script.range(fmt::format("frame{}", level), micros(0, script.now + 1 + level));
        return script.finish();
    }
};

} // namespace streamscope::test

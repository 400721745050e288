#pragma once

#include "support/host_script.h"
#include "trace/stacks.h"

namespace streamscope::test {

/// One line of a step. It launches a kernel of 4 ms, or waits for the GPU, or does neither, and then pauses.
struct PythonLine {
    std::string kernel;
    bool waits = false;
    std::int64_t pause = 0; ///< In microseconds. It is sampled unless the line waits.
    std::string function = "step";
};

/// Twenty steps as the recorder would see them, with each line's number one more than the last's.
inline TracePtr pythonLoop(const std::vector<PythonLine>& lines, const std::string& file = "/p/train.py",
                           int firstLine = 10)
{
    HostScript script;
    script.setFlavour(1, StreamFlavour::NonBlocking);
    CatalogBuilder& catalog = script.builder.catalog();
    for (int step = 0; step < 20; ++step) {
        const std::int64_t start = script.now;
        for (int number = firstLine; const PythonLine& line : lines) {
            const SourceStack stack{{{file, number++, line.function}}};
            SpanDetail where{.site = catalog.intern(file.empty() ? "" : stack.frames.front().text()),
                             .arguments = catalog.intern(file.empty() ? "" : stack.text())};
            if (!line.kernel.empty()) {
                const Correlation correlation = script.nextCorrelation();
                const Interval time = script.takeTurn(1, 4000, script.now + 7);
                script.callUntil(script.now + 4, "cudaLaunchKernel", where, correlation);
                script.add(script.stream(1), time, line.kernel, smallKernel, correlation);
            }
            if (line.waits) {
                script.waitForAll("cudaDeviceSynchronize", where);
            } else if (line.pause > 0 && !file.empty()) {
                where.kind = SpanKind::Overhead;
                const LaneId lane = catalog.describe(
                    {.process = HostScript::process, .number = sampleLaneNumber(1), .name = "Python"});
                script.add(lane, micros(script.now, script.now + line.pause), line.function, where);
            }
            script.pause(line.pause);
        }
        script.add(script.thread(1), micros(start, script.now), "ProfilerStep#" + std::to_string(step),
                   {.kind = SpanKind::Range});
    }
    return script.finish();
}

} // namespace streamscope::test

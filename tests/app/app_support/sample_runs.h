#pragma once

#include "document/run.h"
#include "support/trace_sketch.h"

namespace streamscope::test {

/// A slow kernel on stream 1 and two fast ones on stream 2, with a cudaFree that holds the second back.
/// In microseconds: slow 100 to 5,100; fast 300 to 1,300 and 5,300 to 6,300; cudaFree 400 to 5,110.
struct BlockedFree {
    BlockedFree();

    TraceSketch sketch;
    SpanId slow;
    SpanId firstFast;
    SpanId free;
    SpanId secondFast;

    RunPtr run() const { return makeRun(sketch.trace(), Arrival::Watched); }
};

/// Kernels of random lengths, with random gaps and some bursts, dealt to `streams` streams.
TracePtr randomKernels(std::size_t count, int streams, unsigned seed);

} // namespace streamscope::test

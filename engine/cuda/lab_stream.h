#pragma once

#include "cuda/block_log.h"
#include "cuda/host_work.h"
#include "cuda/kernel_table.h"
#include "cuda/stream_buffers.h"
#include "cuda/work_timer.h"

#include <map>

namespace streamscope {

/// What the streams of one request share.
struct SharedResources {
    const Workload& workload;
    std::stop_token stop;
    KernelTable kernels;
    Callbacks callbacks;
    std::map<std::string, OwnedEvent> events;
    OwnedPool pool;
    StreamView defaultStream;
    TimerPolicy timerPolicy;
    std::optional<BlockLog> blocks;
};

/// Does one stream's steps, and knows what they should have computed. Only its own host thread calls it,
/// poll() excepted.
class LabStream {
public:
    LabStream(SharedResources& shared, StreamIndex index, StreamView stream, const KernelArguments& arguments,
              std::span<Stamp> stamps);

    StreamView view() const { return m_stream; }

    /// The tally must be cleared too.
    void prepare(std::uint32_t pass, bool rehearsing);
    /// Makes the step's CUDA calls.
    void issue(const Step& step);
    /// Notes what the step will have done.
    void expect(const Step& step);

    /// What is issued in between goes into the stream's graph instead.
    void beginCapture();
    void endCapture();
    /// Only once none of this thread's streams is capturing.
    void instantiateGraph();
    void launchGraph();
    /// Captures and instantiates these steps.
    void makeGraph(std::span<const Step* const> nodes);
    /// It may still be running: CUDA then frees it when it ends.
    void destroyGraph();

    /// Once the GPU is idle. Throws GpuError for a wrong result.
    void verify();
    void tidyUp();
    void poll(GpuClock& clock, Transcript& transcript) { m_timer.poll(clock, transcript); }

private:
    void launch(const Step& step);
    void callThrust(const Step& step);
    void runThrust(const Step& step);
    void copy(const Step& step);
    void fillBytes(const Step& step);
    void record(cudaEvent_t event);
    void synchronize(SyncScope scope);
    void enqueue(std::string_view name, const CallFacts& facts, auto call) const;
    void timed(StreamView stream, const WorkRecord& work, bool canStamp, auto issue);

    SharedResources& m_shared;
    StreamIndex m_index;
    StreamView m_stream;
    KernelArguments m_arguments;
    StreamBuffers m_buffers;
    std::optional<Allocator> m_scratch;
    WorkTimer m_timer;
    OwnedEvent m_syncEvent = makeEvent(cudaEventDisableTiming);
    OwnedGraph m_captured;
    OwnedGraphExec m_graph;
    bool m_capturing = false;
    bool m_rehearsing = false;
    std::uint64_t m_expectedBlocks = 0;
    std::string m_wrongResult;
};

void synchronizeDevice();

} // namespace streamscope

#pragma once

#include "base/descriptor.h"
#include "formats/native/record_writer.h"
#include "protocol/block_map.h"
#include "record/cupti/transcript.h"

#include <condition_variable>
#include <thread>

namespace streamscope {

class CuptiRecorder;

/// The worker's voice. Its thread sends a pass's records while the engine thread is busy or blocked, and
/// heartbeats between passes. Any thread may call it.
class Publisher {
public:
    struct Pass {
        TraceInfo info;
        bool watched = false;
        std::vector<StreamRef> streams;
        std::vector<std::string> warnings;
        /// Reports approximate times. Called on the publisher's thread.
        std::function<void(Transcript&)> poll;
    };

    explicit Publisher(Descriptor output);

    /// Once CUDA has started. `recorder` is null unless CUPTI does the timing.
    void attach(int gpu, CuptiRecorder* recorder);
    void notify(const Notice& notice);
    /// For what outlasts a pass: the names of streams and kernels.
    void describe(const std::function<void(Transcript&)>& action);

    /// Drops what has been recorded so far, and returns the pass's time 0, which is now.
    Time beginPass(Pass pass);
    /// The GPU is idle: sends the rest. Whatever is recorded from now on is no part of the pass.
    void closePass();
    /// Does nothing unless a pass has begun.
    void endPass(const Outcome& outcome);

    /// Between passes.
    void send(const TraceInfo& info, const BlockMap& blocks);

private:
    void run(const std::stop_token& quit);
    void collect(bool gpuIsIdle);

    std::mutex m_mutex;
    std::condition_variable_any m_changed;
    Descriptor m_output;
    RecordWriter m_writer;
    Transcript m_transcript;
    std::optional<int> m_gpuToAdopt;
    CuptiRecorder* m_cupti = nullptr;
    std::optional<Pass> m_pass;
    Correlation m_lastCallBefore = Correlation::None;
    bool m_announced = false;
    bool m_recording = false;
    Time m_nextTick;
    std::jthread m_thread;
};

} // namespace streamscope

#pragma once

#include "record/cupti/activity_buffers.h"
#include "record/cupti/call_tracer.h"
#include "record/cupti/flusher.h"
#include "record/cupti/transcript.h"

namespace streamscope {

struct RecorderOptions {
    /// False records GPU work alone, which costs a launch least.
    bool calls = true;
    bool work = true; ///< False records the host alone.
    CallTracerOptions tracer;
    /// A graph launch is one piece of work, without its nodes, and runs at its own speed.
    bool wholeGraphs = false;
};

/// The process's one subscription to CUPTI. Calls go to the threads' logs, and GPU work into buffers.
class CuptiRecorder {
public:
    /// At most once in a process, and before CUDA makes a context. It is never destroyed. Throws CuptiError.
    static CuptiRecorder& start(const RecorderOptions& options);

    enum class Flush : std::uint8_t {
        Finished,  ///< Buffers whose work has all ended.
        Everything ///< Unfinished records too, which are then lost: only when the GPU is idle, or at exit.
    };
    /// Moves what has been recorded into the transcript. For one thread at a time.
    void collect(Transcript& transcript, Flush which);
    /// Nothing more is recorded, and the program's calls cost what they do without us. What has been recorded
    /// can still be collected.
    void stop();
    /// After stop() and a last collect(): leaves CUPTI as another profiler expects to find it.
    void giveUp();

    /// A call that never reaches the driver, in the form in which CUPTI would have reported it.
    void addDriverCall(CUpti_CallbackId id, const CUpti_CallbackData& data)
    {
        m_tracer.onCall(CUPTI_CB_DOMAIN_DRIVER_API, id, data);
    }

    const CuptiLibrary& library() const { return m_cupti; }
    /// A stream of the newest context, which in the worker is the only one.
    std::optional<StreamRef> identify(CUstream stream) const;
    Correlation lastMutedCall() const { return m_tracer.lastMutedCall(); }
    /// The newest context's, as this process counts them.
    int currentGpu() const { return m_gpu; }
    std::vector<RecorderCost> siteCosts() const { return m_tracer.siteCosts().means(); }
    bool hasContext() const { return m_context != nullptr; }

private:
    CuptiRecorder(CuptiLibrary cupti, const RecorderOptions& options);
    void attach(const RecorderOptions& options);
    bool finalize();
    void unsubscribe();
    void flush(std::uint32_t flags);
    void subscribe(const RecorderOptions& options);
    void enableActivities(const RecorderOptions& options);
    void onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& data);
    void onResource(CUpti_CallbackId id, const CUpti_ResourceData& data) noexcept;

    static void CUPTIAPI onCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                    const void* data);

    CuptiLibrary m_cupti;
    CallTracer m_tracer;
    ActivityBuffers m_buffers;
    CUpti_SubscriberHandle m_subscriber = nullptr;
    std::vector<CUpti_ActivityKind> m_kinds;
    std::atomic<bool> m_isGivenUp = false;
    std::atomic<CUcontext> m_context = nullptr;
    std::atomic<int> m_gpu = 0;
    std::atomic<CUptiResult> m_fatalError = CUPTI_SUCCESS;
    std::atomic<CUptiResult> m_flushError = CUPTI_SUCCESS;
    std::atomic<std::uint64_t> m_dropped = 0;
    std::string m_lastComplaint;
    std::mutex m_flushMutex;
    std::optional<Flusher> m_flusher;
};

} // namespace streamscope

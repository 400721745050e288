#include "analysis/describer.h"

// The words for the causes that keep issued work from starting.
namespace streamscope {

void Describer::defaultStream()
{
    if (m_recording.threadsShareDefaultStream) {
        m_finding.title = "Threads share the default stream";
        m_finding.summary =
            fmt::format("Work from several threads went to the legacy default stream, and waited there "
                        "for another thread's work {}.",
                        howOften());
        advise("Give each thread a stream of its own.", "nvcc --default-stream per-thread",
               "with torch.cuda.stream(torch.cuda.Stream()): ...  # in each thread");
    } else {
        m_finding.title = "The default stream fences the other streams";
        m_finding.summary =
            fmt::format("Work in the legacy default stream waits for every blocking stream, and they "
                        "wait for it. That held work {}. The longest: {} waited for {}.",
                        howOften(), subject(), holder());
        advise("Name a stream in every launch and copy, or make the other streams non-blocking.",
               "cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);");
    }
    m_finding.ordering =
        "The default stream ordered its work after everything issued before it, and everything later "
        "after it. Where that mattered, say so with cudaEventRecord and cudaStreamWaitEvent.";
}

void Describer::eventWait()
{
    m_finding.title = "Event waits chain the streams";
    m_finding.summary = fmt::format("cudaStreamWaitEvent held work {}. The longest: {} waited for {}.",
                                    howOften(), subject(), holder());
    advise("Wait only for the work whose result is needed, with one event for each producer.",
           "cudaStreamWaitEvent(consumer, producerDone);  // only where data flows",
           "consumer.wait_event(producer_done)  # only where data flows");
    m_finding.ordering =
        "Each wait made its stream start after the work before the event. A trace cannot show whether "
        "data flows between them: if it does, the wait must stay.";
}

void Describer::hostCallback()
{
    const auto queued = std::ranges::count_if(m_recording.work, [](const RecordedWork& work) {
        return work.cause == Cause::HostCallback && work.link == LinkKind::Server;
    });
    m_finding.title = "Host callbacks hold their streams";
    m_finding.summary = fmt::format("A callback held its stream {}.", howOften());
    if (queued > 0)
        m_finding.summary += fmt::format(" {} of them queued for the driver's one callback thread.", queued);
    advise(
        "Take the host's work out of the stream: record an event, and let a thread of your own wait for it.",
        "cudaEventRecord(done, stream); pool.post([=] { cudaEventSynchronize(done); work(); });");
    m_finding.ordering =
        "Later work in the stream started after the callback had finished. If it overwrites what the "
        "callback reads, give it a second buffer.";
}

void Describer::lazyLoading()
{
    m_finding.title = "A kernel's first launch loads its code";
    m_finding.summary = fmt::format("Loading a kernel takes time and waits for the kernels that are running. "
                                    "That held work {}.",
                                    howOften());
    if (!m_tally.longest.front().node.isWork)
        m_finding.summary += longestWait();
    else if (m_recording.work[m_work].heldBy != noIndex)
        m_finding.summary += fmt::format(" The longest: {} waited for {}.", subject(), holder());
    advise("Load kernels before they are needed: warm up, or set CUDA_MODULE_LOADING=EAGER.",
           "cudaFuncAttributes attributes; cudaFuncGetAttributes(&attributes, kernel);  // at start-up",
           "model(example)  # one warm-up step, or CUDA_MODULE_LOADING=EAGER");
}

void Describer::hardwareQueue()
{
    m_finding.title = "Streams share hardware queues";
    m_finding.summary =
        fmt::format("The streams share {}. Ready work stood behind another stream's work {}. "
                    "The longest: {} was behind {}.",
                    counted(static_cast<std::size_t>(m_recording.connections), "hardware queue"), howOften(),
                    subject(), holder());
    if (m_recording.connections < mostConnections) {
        advise("Ask for more queues before CUDA starts, or issue to the streams in turn.",
               "export CUDA_DEVICE_MAX_CONNECTIONS=32");
    } else {
        advise("There are no more queues to be had. Issue to the streams in turn, or use fewer.",
               issuingInTurn);
    }
}

void Describer::copyEngine()
{
    const WorkIndex ahead = m_recording.work[m_work].heldBy;
    const bool sharesEngine = m_recording.detailOf(ahead).direction != m_recording.detailOf(m_work).direction;
    m_finding.summary =
        fmt::format("{} A copy queued {}. The longest: {} was behind {}.",
                    sharesEngine ? "On this machine copies take turns even in opposite directions."
                                 : "Copies in one direction run one at a time.",
                    howOften(), subject(), holder());
    if (m_finding.predictedWall) {
        m_finding.title = "Short copies queue behind long ones";
        advise("Issue the short copy first, or cut the long one into pieces.",
               "cudaMemcpyAsync(small, ..., urgent); cudaMemcpyAsync(large, ..., bulk);  // in this order");
    } else {
        m_finding.title = "Copies queue for the copy engine";
        advise(sharesEngine ? "The engine is the limit, so more streams will not help. Move fewer bytes, and "
                              "issue every copy in before the first copy out."
                            : "The bus is the limit, so more streams will not help. Move fewer bytes, or "
                              "keep both directions busy.",
               "cudaMemcpyAsync(device, host, fewerBytes, cudaMemcpyHostToDevice, stream);");
    }
}

void Describer::gpuFull()
{
    const WorkIndex known = std::ranges::find(m_recording.roomWaits, m_work, &RoomWait::work)->filler;
    const WorkIndex filler = known == noIndex ? m_work : known;
    const Work& work = m_recording.program.work[filler];
    m_finding.title = "The GPU is full";
    m_finding.summary = fmt::format("Ready kernels had to wait for room on the SMs {}.",
                                    m_tally.count == 1 ? "once" : counted(m_tally.count, "time"));
    if (work.footprint != noIndex) {
        const Footprint& footprint = m_recording.program.footprints[work.footprint];
        m_finding.summary += fmt::format(" {} has {}, and the GPU holds {} of them before it runs out of {}.",
                                         workLabel(m_recording, filler), counted(work.blocks, "block"),
                                         footprint.blocksThatFit, nameOf(footprint.limit));
    }
    if (m_recording.program.work[m_work].duration * 4 < work.duration) {
        advise("The GPU is busy with useful work, so leave it, unless the short kernels are urgent: then "
               "raise their stream's priority.",
               "cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, greatestPriority);",
               "urgent = torch.cuda.Stream(priority=-1)");
    } else {
        advise("Leave it: the GPU is busy with useful work, and overlap would only make each kernel slower.",
               "// Nothing to change.", "# Nothing to change.");
    }
}

} // namespace streamscope

#include "explain/describer.h"

// The words for the causes that keep issued work from starting.
namespace streamscope {
namespace {

constexpr int defaultConnections = 8;

} // namespace

void Describer::defaultStream()
{
    if (m_recording.threadsShareDefaultStream) {
        m_finding.title = "Threads share the default stream";
        m_finding.summary =
            fmt::format("Work from several threads went to the legacy default stream, and waited there "
                        "for another thread's work {}.",
                        howOften());
        advise("Give each thread a stream of its own.", Evidence::SharedByThreads);
    } else {
        m_finding.title = "The default stream fences the other streams";
        m_finding.summary =
            fmt::format("Work in the legacy default stream waits for every blocking stream, and they "
                        "wait for it. That held work {}. The longest: {} waited for {}.",
                        howOften(), subject(), holder());
        advise("Name a stream in every launch and copy, or make the other streams non-blocking.",
               Evidence::BlockingStreams);
    }
    m_finding.ordering =
        "The default stream ordered its work after everything issued before it, and everything later "
        "after it. Where that mattered, record an event and make the other stream wait for it.";
}

void Describer::eventWait()
{
    m_finding.title = "Event waits chain the streams";
    m_finding.summary = fmt::format("cudaStreamWaitEvent held work {}. The longest: {} waited for {}.",
                                    howOften(), subject(), holder());
    advise("Wait only for the work whose result is needed, with one event for each producer.",
           Evidence::EventChain);
    m_finding.ordering =
        "Each wait made its stream start after the work before the event. A trace cannot show whether "
        "they touch the same memory: if they do and either writes to it, the wait must stay.";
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
        Evidence::Callback);
    m_finding.ordering = "Later work in the stream, and a synchronize, waited for the callback. If that work "
                         "needs its result, "
                         "the callback must stay. If it overwrites what the callback reads, give it a second "
                         "buffer. Callbacks "
                         "that ran one at a time need a lock on several threads.";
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
    advise("Load kernels before the time that matters, which moves the cost and does not remove it. "
           "CUDA_MODULE_LOADING=EAGER loads all of every library's, which takes far more time and memory.",
           m_library == Library::CudaRuntime && m_call.starts_with("cudaLaunch") ? Evidence::FirstLaunch
                                                                                 : Evidence::LibraryLoad);
}

void Describer::hardwareQueue()
{
    const std::size_t queues = queuesInUseLike(m_recording, m_work);
    m_finding.title = "Streams share hardware queues";
    m_finding.summary = fmt::format("The streams share {}. Ready work stood behind another stream's work {}. "
                                    "The longest: {} was behind {}.",
                                    counted(queues, "hardware queue"), howOften(), subject(), holder());
    m_finding.ordering =
        "Work in one queue started in the order of issue. Some programs ask for a single queue so that "
        "communication starts before the compute that hides it. Streams that come to overlap must not share "
        "a buffer.";
    const bool isSet = m_recording.connections != defaultConnections;
    // Most profilers do not record the variable.
    const bool seemsSet = !isSet && queues == 1 && m_trace.info().source == Source::Imported;
    if (m_recording.connections == mostConnections) {
        advise("There are no more queues to be had. Issue to the streams in turn, or use fewer.",
               Evidence::StreamByStream);
    } else if (isSet || seemsSet) {
        advise(
            fmt::format("CUDA_DEVICE_MAX_CONNECTIONS {} set to {}, which the program may rely on. Keep it, "
                        "and issue to the streams in turn. The prediction is for {} queues: it is what that "
                        "choice costs.",
                        isSet ? "is" : "seems to be", isSet ? m_recording.connections : 1, mostConnections),
            Evidence::StreamByStream);
    } else {
        advise(
            "Ask for more queues before CUDA starts, unless their number was chosen on purpose, or issue to "
            "the streams in turn.",
            Evidence::DefaultQueues);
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
        advise("Issue the short copy first, or cut the long one into pieces.", Evidence::ShortCopyBehind);
    } else {
        m_finding.title = "Copies queue for the copy engine";
        advise(sharesEngine ? "The engine is the limit, so more streams will not help. Move fewer bytes, and "
                              "issue every copy in before the first copy out."
                            : "The bus is the limit, so more streams will not help. Move fewer bytes, or "
                              "keep both directions busy.");
    }
    m_finding.ordering =
        "A copy that is issued earlier must still follow the work that fills its source, and "
        "the work that last read its destination.";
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
    const auto hasPriority = [this](WorkIndex index) {
        return m_trace.catalog().lane(m_trace.laneId(m_recording.work[index].span)).priority != 0;
    };
    const bool isShort = m_recording.program.work[m_work].duration * 4 < work.duration;
    if (isShort && (hasPriority(m_work) || hasPriority(filler))) {
        advise("The program has set its streams' priorities, so leave them. A running block is never "
               "interrupted: "
               "if the short kernels are urgent, give the long one shorter blocks.");
    } else if (isShort) {
        advise("The GPU is busy with useful work, so leave it, unless the short kernels are urgent: then "
               "raise their stream's priority.",
               Evidence::ShortKernelBehind);
        m_finding.ordering =
            "Work that moves to a new stream loses its order with the work in its old one, and "
            "with the default stream. Make each stream wait for the other.";
    } else {
        advise("Leave it: the GPU is busy with useful work, and overlap would only make each kernel slower.");
    }
}

} // namespace streamscope

#include "record/cupti/cupti_recorder.h"

#include "record/cupti/activity_decoder.h"
#include "record/cupti/driver_library.h"

#include <pthread.h>

#include <utility>

namespace streamscope {
namespace {

/// About a second and a half of a launch storm, should nobody collect.
constexpr Bytes bufferLimit = mebibyte * 64;

/// A fragile CUPTI is not flushed while the program runs. It hands over its full buffers this often.
constexpr std::chrono::milliseconds fragileFlushPeriod{15};

/// CUDA 12.6's. Earlier ones can crash when they start again in a program that has graphs.
constexpr std::uint32_t firstToFinalizeSafely = 24;

/// CUPTI is to be finalized as this thread's next call returns.
thread_local bool finalizesOnExit = false;

/// Such a child is not recorded, and the threads that may have held our locks are gone.
bool isForkedChild = false;

/// CUPTI's buffer callbacks take no pointer of ours.
ActivityBuffers* activeBuffers = nullptr;

void CUPTIAPI lendBuffer(std::uint8_t** buffer, std::size_t* size, std::size_t* mostRecords)
{
    std::span<std::uint8_t> lent;
    try {
        lent = activeBuffers->lend();
    } catch (const std::bad_alloc&) {
        lent = {};
    }
    *buffer = lent.data();
    *size = lent.size();
    *mostRecords = 0;
}

void CUPTIAPI takeBuffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                         std::size_t size, std::size_t used)
{
    activeBuffers->takeBack({buffer, size}, used);
}

std::uint64_t CUPTIAPI readClock()
{
    return static_cast<std::uint64_t>(nanosecondsOf(monotonicNow()));
}

} // namespace

CuptiRecorder& CuptiRecorder::start(const RecorderOptions& options)
{
    // One that fails is kept too: its CUPTI may already hold its address.
    static auto* const attempts = new std::vector<CuptiRecorder*>;
    CuptiLibrary::load([&](const CuptiLibrary& cupti) {
        attempts->emplace_back(new CuptiRecorder{cupti, options})->attach(options);
    });
    return *attempts->back();
}

CuptiRecorder::CuptiRecorder(CuptiLibrary cupti, const RecorderOptions& options)
    : m_cupti(std::move(cupti)), m_tracer(m_cupti, options.tracer), m_buffers(bufferLimit)
{
}

void CuptiRecorder::attach(const RecorderOptions& options)
{
    pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
    m_cupti.check(m_cupti.subscribe(&m_subscriber, onCallback, this), "start");
    activeBuffers = &m_buffers;
    try {
        subscribe(options);
        enableActivities(options);
    } catch (const CuptiError&) {
        stop();
        unsubscribe();
        throw;
    }
    if (!m_cupti.isFragile() && options.work)
        m_flusher.emplace([this] { flush(0); });
}

void CuptiRecorder::stop()
{
    const MutedScope muted;
    if (m_fatalError != CUPTI_SUCCESS)
        return;
    // A failure leaves records coming, which are dropped once the buffers are full.
    m_cupti.enableAllCallbacks(0, m_subscriber);
    for (const CUpti_ActivityKind kind : std::exchange(m_kinds, {})) {
        if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || !m_cupti.isFragile())
            m_cupti.disableActivity(kind);
    }
}

void CuptiRecorder::giveUp()
{
    const std::scoped_lock lock{m_flushMutex};
    if (m_isGivenUp.exchange(true) || m_fatalError != CUPTI_SUCCESS)
        return;
    if (!finalize())
        unsubscribe();
}

/// Only this undoes all that we have set, the clock too. While other threads use CUDA, CUPTI's guide allows
/// it only as a call returns.
bool CuptiRecorder::finalize()
try {
    const DriverLibrary* driver = DriverLibrary::find();
    if (driver == nullptr || m_cupti.version < firstToFinalizeSafely)
        return false;
    m_cupti.check(m_cupti.enableCallback(1, m_subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                         CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount),
                  "end");
    finalizesOnExit = true;
    driver->deviceCount();
    return !std::exchange(finalizesOnExit, false);
} catch (const GpuError&) {
    return false;
}

void CuptiRecorder::unsubscribe()
{
    // The next profiler's buffers are not cleared as ours are. Nothing can be done about a failure here.
    std::uint8_t isZeroed = 0;
    std::size_t size = sizeof isZeroed;
    m_cupti.setAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &isZeroed);
    m_cupti.unsubscribe(m_subscriber);
}

void CuptiRecorder::subscribe(const RecorderOptions& options)
{
    const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
        return m_cupti.enableCallback(1, m_subscriber, domain, id);
    };
    m_cupti.check(enable(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR), "report its errors");
    for (const CUpti_CallbackId id :
         {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
          CUPTI_CBID_RESOURCE_STREAM_CREATED, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING})
        m_cupti.check(enable(CUPTI_CB_DOMAIN_RESOURCE, id), "report contexts and streams");
    if (!options.calls)
        return;
    for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        for (const CUpti_CallbackId id : m_tracer.functionsOf(domain)) {
            // CUPTI still has names for some functions that it no longer traces.
            if (const CUptiResult result = enable(domain, id); result != CUPTI_ERROR_INVALID_PARAMETER)
                m_cupti.check(result, "report calls");
        }
    }
}

void CuptiRecorder::enableActivities(const RecorderOptions& options)
{
    const auto set = [this](CUpti_ActivityAttribute attribute, auto value) {
        std::size_t size = sizeof value;
        m_cupti.check(m_cupti.setAttribute(attribute, &size, &value), "set up its buffers");
    };
    // Our thread clears the buffers, so the launching thread need not.
    set(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, std::uint8_t{1});
    // After a flush the next launch clears a whole buffer on the GPU, which takes 0.5 ms at the usual 3 MB.
    set(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, (kibibyte * 256).size());
    set(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, std::size_t{3000});
    set(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE, std::size_t{8});
    m_cupti.check(m_cupti.setThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
                  "use the system's thread ids");
    m_cupti.check(m_cupti.registerClock(readClock), "use the monotonic clock");
    m_cupti.check(m_cupti.registerBuffers(lendBuffer, takeBuffer), "take our buffers");
    if (m_cupti.isFragile())
        m_cupti.check(m_cupti.setFlushPeriod(static_cast<std::uint32_t>(fragileFlushPeriod.count())),
                      "hand over its records");

    if (!options.work)
        return;
    // Never CUPTI_ACTIVITY_KIND_KERNEL: it serializes kernels.
    std::vector kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                      CUPTI_ACTIVITY_KIND_MEMCPY,
                      CUPTI_ACTIVITY_KIND_MEMCPY2,
                      CUPTI_ACTIVITY_KIND_MEMSET,
                      CUPTI_ACTIVITY_KIND_STREAM,
                      CUPTI_ACTIVITY_KIND_CONTEXT};
    if (options.calls)
        kinds.insert(kinds.end(), {CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_MEMORY2});
    if (options.wholeGraphs)
        kinds.push_back(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    for (const CUpti_ActivityKind kind : kinds) {
        m_cupti.check(m_cupti.enableActivity(kind), "record GPU work");
        m_kinds.push_back(kind);
    }
}

void CuptiRecorder::onCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data)
{
    if (isForkedChild)
        return;
    auto& recorder = *static_cast<CuptiRecorder*>(self);
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API)
        recorder.onCall(domain, id, *static_cast<const CUpti_CallbackData*>(data));
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        recorder.onResource(id, *static_cast<const CUpti_ResourceData*>(data));
    else if (domain == CUPTI_CB_DOMAIN_STATE)
        recorder.m_fatalError = static_cast<const CUpti_StateData*>(data)->notification.result;
}

void CuptiRecorder::onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& data)
{
    if (!m_isGivenUp)
        m_tracer.onCall(domain, id, data);
    else if (data.callbackSite == CUPTI_API_EXIT && std::exchange(finalizesOnExit, false))
        m_cupti.finalize();
}

void CuptiRecorder::onResource(CUpti_CallbackId id, const CUpti_ResourceData& data) noexcept
try {
    StreamDirectory& streams = m_tracer.streams();
    switch (id) {
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED:
        if (std::uint32_t gpu = 0; m_cupti.getDeviceId(data.context, &gpu) == CUPTI_SUCCESS)
            m_gpu = static_cast<int>(gpu);
        m_context = data.context;
        break;
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING: streams.remove(data.context); break;
    case CUPTI_CBID_RESOURCE_STREAM_CREATED: streams.add(data.resourceHandle.stream, data.context); break;
    case CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING: streams.remove(data.resourceHandle.stream); break;
    default: break;
    }
} catch (const std::bad_alloc&) {
    return; // The stream is then taken for the current context's.
}

std::optional<StreamRef> CuptiRecorder::identify(CUstream stream) const
{
    return m_tracer.streams().identify(m_context, explicitHandle(stream, false));
}

void CuptiRecorder::flush(std::uint32_t flags)
{
    const MutedScope muted;
    const std::scoped_lock lock{m_flushMutex};
    // After a fatal error CUPTI has shut itself down, and must not be called.
    if (m_fatalError != CUPTI_SUCCESS || m_isGivenUp || !hasContext())
        return;
    std::size_t dropped = 0;
    CUptiResult result = m_cupti.flushAll(flags);
    if (result == CUPTI_SUCCESS)
        result = m_cupti.droppedRecords(nullptr, 0, &dropped);
    m_dropped += dropped;
    if (result != CUPTI_SUCCESS)
        m_flushError = result;
}

void CuptiRecorder::collect(Transcript& transcript, Flush which)
{
    if (which == Flush::Everything)
        flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    else if (m_flusher)
        m_flusher->request(std::chrono::milliseconds{3});
    try {
        m_cupti.check(m_fatalError, "go on recording");
        m_cupti.check(m_flushError.exchange(CUPTI_SUCCESS), "hand over its records");
    } catch (const CuptiError& error) {
        if (std::exchange(m_lastComplaint, error.what()) != error.what() || which == Flush::Everything)
            transcript.warn(m_lastComplaint);
    }
    transcript.lose("GPU work came faster than it could be written", m_dropped.exchange(0));
    // Calls first: an overhead record belongs on the lane of a thread that has made one.
    transcript.collectHostLog();
    for (const MemoryChange& change : m_tracer.mappedMemory().takeChanges())
        transcript.add(change);
    m_buffers.drain([&](std::span<std::uint8_t> records) {
        CUpti_Activity* record = nullptr;
        CUptiResult result = CUPTI_SUCCESS;
        while (!records.empty() &&
               (result = m_cupti.nextRecord(records.data(), records.size(), &record)) == CUPTI_SUCCESS)
            decodeActivity(*record, transcript);
        if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_MAX_LIMIT_REACHED)
            transcript.lose("CUPTI left them incomplete", 1);
    });
}

} // namespace streamscope

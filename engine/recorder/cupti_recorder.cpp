#include "recorder/cupti_recorder.h"

#include "recorder/activity_decoder.h"

#include <utility>

namespace streamscope {
namespace {

/// About a second and a half of a launch storm, should nobody collect.
constexpr Bytes bufferLimit = mebibyte * 64;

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
    // Kept even if the rest fails: CUPTI may already hold its address.
    static auto* const recorder = new CuptiRecorder{options};
    activeBuffers = &recorder->m_buffers;
    recorder->subscribe(options);
    recorder->enableActivities(options);
    return *recorder;
}

CuptiRecorder::CuptiRecorder(const RecorderOptions& options)
    : m_cupti(CuptiLibrary::load()),
      m_tracer(m_cupti, options.tracer),
      m_buffers(bufferLimit),
      m_flusher([this] { flush(0); })
{
}

void CuptiRecorder::subscribe(const RecorderOptions& options)
{
    CUpti_SubscriberHandle subscriber = nullptr;
    m_cupti.check(m_cupti.subscribe(&subscriber, onCallback, this), "start");
    const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
        return m_cupti.enableCallback(1, subscriber, domain, id);
    };
    m_cupti.check(enable(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR), "report its errors");
    for (const CUpti_CallbackId id :
         {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
          CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING})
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

    // Never CUPTI_ACTIVITY_KIND_KERNEL: it serializes kernels.
    std::vector kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                      CUPTI_ACTIVITY_KIND_MEMCPY,
                      CUPTI_ACTIVITY_KIND_MEMCPY2,
                      CUPTI_ACTIVITY_KIND_MEMSET,
                      CUPTI_ACTIVITY_KIND_STREAM,
                      CUPTI_ACTIVITY_KIND_CONTEXT};
    if (options.calls)
        kinds.insert(kinds.end(), {CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_MEMORY2});
    for (const CUpti_ActivityKind kind : kinds)
        m_cupti.check(m_cupti.enableActivity(kind), "record GPU work");
}

void CuptiRecorder::onCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data)
{
    auto& recorder = *static_cast<CuptiRecorder*>(self);
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API)
        recorder.m_tracer.onCall(domain, id, *static_cast<const CUpti_CallbackData*>(data));
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        recorder.onResource(id, *static_cast<const CUpti_ResourceData*>(data));
    else if (domain == CUPTI_CB_DOMAIN_STATE)
        recorder.m_fatalError = static_cast<const CUpti_StateData*>(data)->notification.result;
}

void CuptiRecorder::onResource(CUpti_CallbackId id, const CUpti_ResourceData& data)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        m_context = data.context;
    else
        m_tracer.forgetHandles();
}

std::optional<StreamRef> CuptiRecorder::identify(CUstream stream) const
{
    return m_tracer.identify(m_context, stream, false);
}

void CuptiRecorder::flush(std::uint32_t flags)
{
    const MutedScope muted;
    const std::scoped_lock lock{m_flushMutex};
    // After a fatal error CUPTI has shut itself down, and must not be called.
    if (m_fatalError != CUPTI_SUCCESS || !hasContext())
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
    else
        m_flusher.request(std::chrono::milliseconds{3});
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

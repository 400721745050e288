#include "record/cupti/activity_decoder.h"

#include "formats/import/cupti_kinds.h"
#include "trace/labels.h"

#include <limits>

// Records follow the loaded CUPTI's version, which only appends fields. The oldest layouts that have what we
// read are used here.
namespace streamscope {
namespace {

Time timeOf(std::uint64_t stamp)
{
    return timeAt(static_cast<std::int64_t>(stamp));
}

Bytes sizeOf(std::uint64_t count)
{
    return bytesOf(std::min<std::uint64_t>(count, std::numeric_limits<std::int64_t>::max()));
}

/// Empty for CUPTI's own buffer handling: with our small buffers that would be a span every few launches.
std::string_view overheadName(CUpti_ActivityOverheadKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING: return OverheadNames::functionLoading;
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING: return OverheadNames::moduleLoading;
    case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL: return OverheadNames::commandBufferFull;
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER: return "JIT Compilation";
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION: return "Profiler Instrumentation";
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE: return "Profiler Resources";
    default: return {};
    }
}

void addWork(const auto& record, std::uint32_t correlation, std::string_view name, SpanDetail detail,
             Transcript& transcript)
{
    if (record.start == 0 || record.end == 0) {
        transcript.loseUntimedWork();
        return;
    }
    if (record.end < record.start) {
        transcript.lose("they end before they start", 1);
        return;
    }
    if constexpr (requires { record.channelID; })
        detail.channel = ChannelId{record.channelID};
    detail.graph = record.graphId;
    transcript.add(WorkRecord{.stream = {record.streamId, DeviceId{record.deviceId}},
                              .time = {timeOf(record.start), timeOf(record.end)},
                              .name = name,
                              .detail = detail,
                              .correlation = Correlation{correlation}});
}

void addKernel(const CUpti_ActivityKernel9& kernel, Transcript& transcript)
{
    const auto extent = [](std::int32_t x, std::int32_t y, std::int32_t z) {
        return Extent3{static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
                       static_cast<std::uint32_t>(z)};
    };
    const LaunchShape shape{extent(kernel.gridX, kernel.gridY, kernel.gridZ),
                            extent(kernel.blockX, kernel.blockY, kernel.blockZ), kernel.registersPerThread,
                            Bytes{kernel.staticSharedMemory} + Bytes{kernel.dynamicSharedMemory}};
    addWork(kernel, kernel.correlationId, kernel.name != nullptr ? kernel.name : "kernel",
            {.kind = SpanKind::Kernel, .shape = shape}, transcript);
}

void addCopy(const auto& copy, std::uint32_t correlation, Transcript& transcript)
{
    const CopyDirection direction = directionOf(copy.copyKind);
    addWork(copy, correlation, copyName(direction),
            {.kind = SpanKind::Copy,
             .bytes = sizeOf(copy.bytes),
             .direction = direction,
             .source = memoryKindOf(copy.srcKind),
             .destination = memoryKindOf(copy.dstKind)},
            transcript);
}

void addStream(const CUpti_ActivityStream& stream, Transcript& transcript)
{
    const auto flag = static_cast<unsigned>(stream.flag) & CUPTI_ACTIVITY_STREAM_CREATE_MASK;
    transcript.describeStream(stream.streamId, flavourOf(flag), static_cast<std::int32_t>(stream.priority));
}

void addOverhead(const CUpti_ActivityOverhead3& overhead, Transcript& transcript)
{
    const std::string_view name = overheadName(overhead.overheadKind);
    if (name.empty() || overhead.objectKind != CUPTI_ACTIVITY_OBJECT_THREAD || overhead.start == 0)
        return;
    transcript.addOverhead(overhead.objectId.pt.threadId, {timeOf(overhead.start), timeOf(overhead.end)},
                           name, Correlation{overhead.correlationId});
}

template <typename Record>
const Record& as(const CUpti_Activity& record)
{
    return reinterpret_cast<const Record&>(record);
}

} // namespace

void decodeActivity(const CUpti_Activity& record, Transcript& transcript)
{
    switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        addKernel(as<CUpti_ActivityKernel9>(record), transcript);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
        const auto& copy = as<CUpti_ActivityMemcpy5>(record);
        addCopy(copy, copy.runtimeCorrelationId != 0 ? copy.runtimeCorrelationId : copy.correlationId,
                transcript);
        break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
        const auto& copy = as<CUpti_ActivityMemcpyPtoP4>(record);
        addCopy(copy, copy.correlationId, transcript);
        break;
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
        const auto& fill = as<CUpti_ActivityMemset4>(record);
        addWork(fill, fill.correlationId, "memset",
                {.kind = SpanKind::Memset,
                 .bytes = sizeOf(fill.bytes),
                 .destination = memoryKindOf(fill.memoryKind)},
                transcript);
        break;
    }
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE: {
        const auto& graph = as<CUpti_ActivityGraphTrace>(record);
        addWork(graph, graph.correlationId, "CUDA graph", {.kind = SpanKind::Kernel}, transcript);
        break;
    }
    case CUPTI_ACTIVITY_KIND_STREAM: addStream(as<CUpti_ActivityStream>(record), transcript); break;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        transcript.describeStream(as<CUpti_ActivityContext3>(record).nullStreamId,
                                  StreamFlavour::LegacyDefault);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD: addOverhead(as<CUpti_ActivityOverhead3>(record), transcript); break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        if (const auto& memory = as<CUpti_ActivityMemory3>(record);
            memory.memoryPoolConfig.memoryPoolType == CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL) {
            transcript.add(PoolState{timeOf(memory.timestamp), DeviceId{memory.deviceId},
                                     sizeOf(memory.memoryPoolConfig.pool.size),
                                     sizeOf(memory.memoryPoolConfig.releaseThreshold)});
        }
        break;
    default: break;
    }
}

} // namespace streamscope

#include "record/cupti/stream_directory.h"

#include <array>

namespace streamscope {
namespace {

struct KnownStream {
    std::uint64_t generation = 0;
    CUcontext context = nullptr;
    CUstream handle = nullptr;
    StreamRef stream;
};

/// So that a launch takes no shared lock.
thread_local constinit std::array<KnownStream, 61> knownStreams;

} // namespace

CUstream explicitHandle(CUstream stream, bool perThreadDefault)
{
    if (stream != nullptr)
        return stream;
    return perThreadDefault ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

void StreamDirectory::add(CUstream stream, CUcontext context)
{
    const std::scoped_lock lock{m_mutex};
    m_contexts[stream] = context;
}

void StreamDirectory::remove(CUstream stream)
{
    const std::scoped_lock lock{m_mutex};
    m_contexts.erase(stream);
    ++m_generation;
}

void StreamDirectory::remove(CUcontext context)
{
    const std::scoped_lock lock{m_mutex};
    std::erase_if(m_contexts, [context](const auto& entry) { return entry.second == context; });
    ++m_generation;
}

CUcontext StreamDirectory::contextOf(CUstream stream, CUcontext otherwise) const
{
    const std::scoped_lock lock{m_mutex};
    const auto found = m_contexts.find(stream);
    return found != m_contexts.end() ? found->second : otherwise;
}

std::optional<StreamRef> StreamDirectory::identify(CUcontext current, CUstream handle) const
{
    KnownStream& known = knownStreams[reinterpret_cast<std::uintptr_t>(handle) % knownStreams.size()];
    const std::uint64_t generation = m_generation;
    if (known.generation == generation && known.context == current && known.handle == handle)
        return known.stream;

    const bool isLegacy = handle == CU_STREAM_LEGACY;
    const bool isPerThread = handle == CU_STREAM_PER_THREAD;
    const bool isBuiltIn = isLegacy || isPerThread;
    CUcontext context = isBuiltIn ? current : contextOf(handle, current);
    std::uint32_t id = 0;
    std::uint32_t device = 0;
    if (context == nullptr ||
        m_cupti.getStreamId(context, isBuiltIn ? nullptr : handle, isPerThread ? 1 : 0, &id) !=
            CUPTI_SUCCESS ||
        m_cupti.getDeviceId(context, &device) != CUPTI_SUCCESS)
        return std::nullopt;
    StreamRef found{id, DeviceId{device}};
    if (isBuiltIn)
        found.flavour = isLegacy ? StreamFlavour::LegacyDefault : StreamFlavour::PerThread;
    known = {generation, current, handle, found};
    return found;
}

} // namespace streamscope

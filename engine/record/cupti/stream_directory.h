#pragma once

#include "record/cupti/cupti_library.h"
#include "record/cupti/host_log.h"

#include <unordered_map>

namespace streamscope {

/// The handle that stands for stream 0 in a function of this kind.
CUstream explicitHandle(CUstream stream, bool perThreadDefault);

/// Tells CUPTI's id and the GPU for a stream's handle. Any thread may call it.
class StreamDirectory {
public:
    explicit StreamDirectory(const CuptiLibrary& cupti) : m_cupti(cupti) {}

    void add(CUstream stream, CUcontext context);
    /// It is going, and its handle may come back as another's.
    void remove(CUstream stream);
    void remove(CUcontext context);

    /// `current` decides only for the built-in streams: a call may name a stream of another GPU.
    std::optional<StreamRef> identify(CUcontext current, CUstream handle) const;

private:
    CUcontext contextOf(CUstream stream, CUcontext otherwise) const;

    const CuptiLibrary& m_cupti;
    std::atomic<std::uint64_t> m_generation = 1;
    mutable std::mutex m_mutex;
    std::unordered_map<CUstream, CUcontext> m_contexts;
};

} // namespace streamscope

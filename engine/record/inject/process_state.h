#pragma once

#include "record/inject/nccl_payloads.h"
#include "record/inject/range_names.h"
#include "record/inject/selection.h"

#include <atomic>

namespace streamscope {

/// Where an NVTX payload's range gets its name: from a message in the payload, or else from its schema.
struct PayloadNaming {
    std::string_view schemaName;
    std::optional<std::size_t> messageOffset;

    /// Where one of NCCL's numbers lies. Its size is 0 where the payload lacks it.
    struct Number {
        std::size_t offset = 0;
        std::size_t size = 0;
    };
    std::array<Number, enumNames<NcclField>.size()> numbers{};
};

/// What the recorder knows from its first moment in a process, which NVTX may bring before CUDA starts.
struct ProcessState {
    explicit ProcessState(RecorderBrief given) : brief(std::move(given)), selection(brief)
    {
        rangeNames.keep(brief.options.range); // The chosen one must never be shortened.
    }

    /// Null unless a collector started this program. It is never destroyed. A forked child gets a fresh one,
    /// since it has neither the recorder's thread nor the threads that may hold its locks.
    static ProcessState* current();

    RecorderBrief brief;
    Selection selection;
    RangeNames rangeNames;
    NcclPayloads nccl;
    std::mutex schemaMutex;
    /// By domain and id.
    std::map<std::pair<const void*, std::uint64_t>, PayloadNaming> schemas;
    /// Somebody collects the threads' logs.
    std::atomic<bool> recording = false;
    /// The connection to the collector, which a forked child must not hold open.
    std::atomic<int> socket = -1;
};

} // namespace streamscope

#pragma once

#include "formats/import/json_cursor.h"
#include "formats/import/trace_draft.h"

namespace streamscope::chrome {

/// What a Chrome-trace file says beside its events.
struct Header {
    Duration baseTime{};
    std::optional<std::int64_t> rank;
    std::uint32_t rankCount = 0;
    bool isOwnExport = false;
    std::vector<Lane> lanes;        ///< Our own export describes each.
    std::vector<ProcessInfo> ranks; ///< And each process's place in its job, without its name.

    /// Takes in one member. What it says of GPUs, versions, losses and the ending goes straight to `draft`.
    void read(json::Raw key, json::Raw text, const ImportLimits& limits, TraceDraft& draft);
};

} // namespace streamscope::chrome

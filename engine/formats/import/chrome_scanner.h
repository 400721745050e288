#pragma once

#include "formats/import/chrome_event.h"
#include "formats/import/trace_input.h"

// The syntax of a Chrome-trace file: finds its events in a stream of any length, and steps over damage.
namespace streamscope::chrome {

class Handler {
public:
    virtual ~Handler() = default;
    virtual void event(const Event& event) = 0;
    /// An object, array or other value beside `traceEvents`.
    virtual void header(json::Raw key, json::Raw value) = 0;
};

struct ScanReport {
    std::uint64_t events = 0;
    std::uint64_t malformedEvents = 0;
    std::uint64_t eventLists = 0; ///< Under the name `traceEvents`. Several mean files that were joined.
    bool hasStrayText = false;    ///< Outside any event.
    bool isCut = false;
    bool isCutInEvent = false;
};

/// Whether a file that begins like this is JSON.
bool looksLikeJson(std::string_view head);

/// Holds no more of the file in memory than its largest event takes. Throws InputError past a limit.
ScanReport scan(TraceInput& input, Handler& handler);

} // namespace streamscope::chrome

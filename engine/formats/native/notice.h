#pragma once

#include "base/enum_names.h"

#include <cstdint>
#include <string>

namespace streamscope {

enum class NoticeKind : std::uint8_t {
    Heartbeat, ///< The worker is alive.
    Done,      ///< It has finished `request`, or stopped it as asked.
    Failure,   ///< `request` failed, for the reason in `text`. The worker then exits.
    Ready,     ///< CUDA has started.
    Output,    ///< A recorded program wrote `text` to its standard output.
    Errors,    ///< The same for its standard error.
    Exit,      ///< It has ended, with the status in `request`: 128 + N for signal N.
};
constexpr auto namesOf(NoticeKind)
{
    return nameList("heartbeat", "done", "failure", "ready", "output", "errors", "exit");
}

/// What a worker says of itself, between and beside its traces.
struct Notice {
    NoticeKind kind = NoticeKind::Heartbeat;
    std::uint32_t request = 0;
    std::string text;
};

} // namespace streamscope

#pragma once

#include "base/enum_names.h"

#include <cstdint>
#include <string>

namespace streamscope {

enum class NoticeKind : std::uint8_t {
    Heartbeat, ///< The worker is alive.
    Done,      ///< It has finished `request`, or stopped it as asked.
    Failure,   ///< `request` failed, for the reason in `text`. The worker then exits.
};
constexpr auto namesOf(NoticeKind)
{
    return nameList("heartbeat", "done", "failure");
}

/// What a worker says of itself, between and beside its traces.
struct Notice {
    NoticeKind kind = NoticeKind::Heartbeat;
    std::uint32_t request = 0;
    std::string text;
};

} // namespace streamscope

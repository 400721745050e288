#pragma once

#include "record/client/program_recording.h"

// What the program exits with, from a command and from the window alike.
namespace streamscope::exit_status {

inline constexpr int done = 0;
inline constexpr int gateFailed = 1;
inline constexpr int badInput = 2;
inline constexpr int gpuFailed = 3;

/// The recorded program's own, once it has started, unless it succeeded and its trace did not.
inline int of(const RecordEnd& end)
{
    if (end.exitStatus != done)
        return end.exitStatus.value_or(end.badRequest ? badInput : gpuFailed);
    if (end.recorderFailed)
        return gpuFailed;
    return end.fileFault.empty() ? done : badInput;
}

} // namespace streamscope::exit_status

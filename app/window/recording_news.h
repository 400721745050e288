#pragma once

#include "panels/notice_bar.h"
#include "record/client/program_recording.h"

// What the window says of a recording and its program.
namespace streamscope {

Notification newsOfRecording(const RecordEnd& end, const std::filesystem::path& output);
/// For one that ran on after its recording.
Notification newsOfProgram(const RecordEnd& end);
QString whereItRunsOn(const RunningProgram& program);

} // namespace streamscope

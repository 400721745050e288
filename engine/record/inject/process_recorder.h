#pragma once

namespace streamscope {

/// Starts CUPTI and a thread that sends its records to the collector until the process exits. Whatever fails
/// is the collector's to tell: the program hears nothing of it.
void startRecordingThisProcess() noexcept;

} // namespace streamscope

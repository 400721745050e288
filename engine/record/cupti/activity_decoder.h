#pragma once

#include "record/cupti/transcript.h"

#include <cupti.h>

namespace streamscope {

/// Gives one of CUPTI's records to the transcript. One without usable times is counted as lost.
void decodeActivity(const CUpti_Activity& record, Transcript& transcript);

} // namespace streamscope

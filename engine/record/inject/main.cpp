// libstreamscope_inject.so. The driver and NVTX load it into a program and look these up by name.
#include "record/inject/nvtx_payloads.h"
#include "record/inject/nvtx_ranges.h"
#include "record/inject/process_recorder.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int InitializeInjection()
{
    streamscope::startRecordingThisProcess();
    return 1; // Anything else may keep CUDA from starting.
}

extern "C" int InitializeInjectionNvtx2(const void* (*exportTable)(std::uint32_t))
{
    return streamscope::takeOverNvtx(exportTable) ? 1 : 0;
}

extern "C" int InitializeInjectionNvtxExtension(const streamscope::NvtxExtension* extension)
{
    return streamscope::takeOverNvtxExtension(*extension) ? 1 : 0;
}
// NOLINTEND(readability-identifier-naming)

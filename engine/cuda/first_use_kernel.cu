#include "cuda/spin.cuh"

extern "C" __global__ void streamscopeFirstUse(streamscope::KernelArguments arguments)
{
    streamscope::spinBlock(arguments);
}

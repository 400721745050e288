#pragma once

#include "cuda/kernel_arguments.h"

#include <cuda_runtime_api.h>

#include <cstddef>

// The Thrust calls. They throw what Thrust throws.
namespace streamscope {

/// Where Thrust gets its temporary storage.
class ScratchSource {
public:
    virtual ~ScratchSource() = default;
    virtual void* lend(std::size_t size) = 0;
    virtual void takeBack(void* data) = 0;
};

struct ThrustCall {
    cudaStream_t stream = nullptr;
    bool synchronizes = true;         ///< `par` rather than `par_nosync`.
    ScratchSource* scratch = nullptr; ///< Null for Thrust's own.
    std::uint32_t* data = nullptr;
    std::size_t count = 0;
};

void thrustFill(const ThrustCall& call, std::uint32_t value);
/// Adds 1 to each element, taking `nanoseconds` over each.
void thrustTransform(const ThrustCall& call, std::uint64_t nanoseconds, StopFlags stop);
void thrustSort(const ThrustCall& call);
std::uint32_t thrustReduce(const ThrustCall& call);
void thrustInclusiveScan(const ThrustCall& call, std::uint32_t* output);
/// Constructs and destroys a device_vector. If asked to count, returns how many of its last million elements
/// were not 0.
std::size_t thrustDeviceVector(std::size_t count, bool countNonZero);

} // namespace streamscope

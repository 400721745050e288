#pragma once

#include <array>

// The lab's kernels, for cudaLaunchKernel. Each takes one KernelArguments.
namespace streamscope {

inline constexpr int kernelCopies = 32;

struct StepKernels {
    const void* spin;
    const void* rewrite; ///< Writes the pattern, reads it back and counts the differences.
    const void* fill;
};

/// The copies are alike but for their symbols.
extern const std::array<StepKernels, kernelCopies> stepKernels;
/// Only spins. The others' counting and stamping add 0.4 µs to each, which shows in a graph of empty kernels.
extern const void* const bareSpinKernel;
extern const void* const writePatternKernel;
extern const void* const comparePatternKernel;

/// A fat binary with one more spinning kernel, so that a pass can load code that was never used.
const void* firstUseImage();
inline constexpr const char* firstUseSymbol = "streamscopeFirstUse";

} // namespace streamscope

#pragma once

#include <cstdint>

// The lab's kernels, for cudaLaunchKernel. Each takes one KernelArguments.
namespace streamscope {

inline constexpr int kernelCopies = 32;

/// Copies from 0 to kernelCopies - 1, alike but for their symbols.
const void* spinKernel(int copy);
/// Only spins. The others' counting and stamping add 0.4 µs to each, which shows in a graph of empty kernels.
const void* bareSpinKernel();
/// Writes the pattern, reads it back and counts the differences.
const void* rewriteKernel(int copy);
const void* fillKernel(int copy);

const void* writePatternKernel();
const void* comparePatternKernel();

/// A fat binary with one more spinning kernel, so that a pass can load code that was never used.
const void* firstUseImage();
inline constexpr const char* firstUseSymbol = "streamscopeFirstUse";

} // namespace streamscope

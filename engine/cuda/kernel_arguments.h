#pragma once

#include <cstdint>

// What the host and the lab's kernels share.
namespace streamscope {

/// The contents of a buffer in closed form: element i is constant + linear * i + triangular * i(i+1)/2, in
/// wrapping 32-bit arithmetic. Fills, ramps, their sorts and their prefix sums all have this form.
struct Pattern {
    std::uint32_t constant = 0;
    std::uint32_t linear = 0;
    std::uint32_t triangular = 0;

    constexpr std::uint32_t at(std::uint64_t index) const
    {
        const std::uint64_t triangle = index * (index + 1) / 2;
        return static_cast<std::uint32_t>(constant + linear * index + triangular * triangle);
    }
    friend constexpr bool operator==(Pattern, Pattern) = default;
};

/// One stream's kernels count here, in device memory.
struct Tally {
    unsigned long long finishedBlocks = 0;
    unsigned long long wrongElements = 0;
};

/// The GPU's %globaltimer as a kernel starts and ends, in pinned memory. 0 until then.
struct Stamp {
    volatile std::uint64_t start;
    volatile std::uint64_t end;
};

/// Kernels give up once the host asks. Reading the host's flag is slow, so whoever sees it copies it to the
/// GPU.
struct StopFlags {
    const volatile int* onHost = nullptr;
    volatile int* onDevice = nullptr;
};

struct BlockNote {
    std::uint64_t start;
    std::uint64_t end;
    std::uint32_t sm;
    std::uint16_t stream;
    std::uint16_t kernel;
};

/// Where blocks leave their notes, if `entries` is set. `count` goes on past the capacity.
struct BlockNotes {
    BlockNote* entries = nullptr;
    unsigned long long* count = nullptr;
    std::uint32_t capacity = 0;
    std::uint16_t stream = 0;
    std::uint16_t kernel = 0;
};

struct KernelArguments {
    StopFlags stop;
    Tally* tally = nullptr;
    Stamp* stamp = nullptr; ///< May be null.
    std::uint64_t nanoseconds = 0;
    std::uint32_t* data = nullptr;
    std::uint64_t count = 0;
    Pattern pattern;
    BlockNotes notes;
};

} // namespace streamscope

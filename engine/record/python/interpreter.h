#pragma once

#include "record/python/guarded_memory.h"
#include "record/python/layout.h"

#include <filesystem>

namespace streamscope {

/// The CPython of this process. Its two functions need no GIL and take no lock.
struct Interpreter {
    /// None in a program without Python. Throws Error, with the reason, for one whose stacks cannot be read.
    /// `libraries` are those that are loaded, since a program that embeds Python may keep its symbols
    /// private.
    static std::optional<Interpreter> find(std::span<const std::filesystem::path> libraries);

    /// Whether the garbage collector is running, in the interpreter of a thread's state.
    bool isCollecting(const GuardedMemory& memory, Address threadState) const;

    PythonLayout layout;
    Address codeType = 0;
    Address stringType = 0;
    Address bytesType = 0;
    void* (*stateOfThisThread)() = nullptr;
    /// Once it is, the states of other threads are freed, even of those that still run.
    int (*isFinalizing)() = nullptr;
};

} // namespace streamscope

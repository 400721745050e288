#pragma once

#include "record/python/code_object.h"
#include "record/python/stack_table.h"

#include <pthread.h>

#include <unordered_map>

namespace streamscope {

/// What was seen of a thread.
struct Sighting {
    const PythonStack* stack = nullptr; ///< Null: it has no frames, or they could not be read.
    bool runsBackward = false;
    bool idles = false;
    /// It has only the framework's frames and Python did not start it, as when autograd's thread runs a hook.
    bool mayServeAnother = false;
};

/// Whether a stack has SourceStack::library. With it a program has far more distinct stacks.
enum class LibraryLine : std::uint8_t { Omit, Name };

/// Reads Python stacks without the GIL, and remembers the code that it has met. For the thread that made it.
class StackReader {
public:
    StackReader(const Interpreter& python, StackTable& table) : m_python(python), m_table(table) {}

    /// The calling thread's, whose frames cannot change while it is here. Only code that is new costs a
    /// system call.
    Sighting readOwn(Address threadState, LibraryLine line = LibraryLine::Omit);
    /// That of a thread which may be running, ending or gone: every read is guarded. `known` is an activity
    /// that the frames cannot show.
    Sighting readOther(Address threadState, pthread_t thread, HostActivity known = HostActivity::Unknown);

    const GuardedMemory& memory() const { return m_memory; }

private:
    struct Code {
        CodeObject object;
        std::unordered_map<std::int64_t, StackTable::Frame> frames; ///< By offset.
    };
    struct RawFrame {
        Address object = 0;
        std::int64_t offset = 0;
        Code* code = nullptr; ///< Null: it is left out.
    };
    struct KeyHash {
        std::size_t operator()(const StackTable::Key& key) const;
    };

    bool walkOwn(Address threadState);
    bool walkGuarded(Address threadState, pthread_t thread, std::vector<RawFrame>& frames) const;
    /// Appends a frame unless it is the interpreter's own, and returns the one that called it.
    Address follow(const void* frame, std::vector<RawFrame>& frames) const;
    Code* keep(Address address, CodeObject object);
    void forgetIfFull();
    Sighting summarize(HostActivity known, LibraryLine line);
    StackTable::Frame textOf(const RawFrame& frame);

    const Interpreter& m_python;
    StackTable& m_table;
    GuardedMemory m_memory;
    std::vector<RawFrame> m_frames;
    std::unordered_map<Address, Code> m_codes;
    std::unordered_map<StackTable::Key, const PythonStack*, KeyHash> m_stacks;
    Bytes m_remembered;
};

} // namespace streamscope

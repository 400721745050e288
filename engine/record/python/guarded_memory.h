#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace streamscope {

using Address = std::uintptr_t;

template <typename Value>
Value valueAt(const void* bytes, std::size_t offset)
{
    Value value;
    std::memcpy(&value, static_cast<const char*>(bytes) + offset, sizeof value);
    return value;
}

inline void* pointerTo(Address address)
{
    return reinterpret_cast<void*>(address); // NOLINT(performance-no-int-to-ptr)
}

/// Reads this process's memory through the kernel, so that a bad address is an error and not a crash. For the
/// thread that made it.
class GuardedMemory {
public:
    /// Fills `into` with the pieces, one after another.
    bool read(std::span<const iovec> pieces, std::span<char> into) const
    {
        const iovec local{into.data(), into.size()};
        return process_vm_readv(m_thread, &local, 1, pieces.data(), pieces.size(), 0) == std::ssize(into);
    }
    bool read(Address address, std::span<char> into) const
    {
        const iovec piece{pointerTo(address), into.size()};
        return read({&piece, 1}, into);
    }
    template <typename Value>
    std::optional<Value> read(Address address) const
    {
        Value value{};
        return read(address, {reinterpret_cast<char*>(&value), sizeof value}) ? std::optional{value}
                                                                              : std::nullopt;
    }

private:
    pid_t m_thread = gettid(); // The process's own id stops working if its first thread ends.
};

} // namespace streamscope

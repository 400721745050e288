#pragma once

#include "cuda/traced_call.h"

namespace streamscope {

/// Owns a block of device or host memory, and frees it with the call that matches its allocation.
class Block {
public:
    Block() = default;
    static Block device(Bytes size);
    /// From the device's default pool if `pool` is null.
    static Block streamOrdered(Bytes size, StreamView stream, cudaMemPool_t pool);
    /// Kernels can read and write it too.
    static Block pinned(Bytes size);
    static Block pageable(Bytes size);

    Block(Block&& other) noexcept { swap(other); }
    Block& operator=(Block&& other) noexcept;
    ~Block();

    /// As the destructor, but a failure is a GpuError.
    void free();

    explicit operator bool() const { return m_data != nullptr; }
    Bytes size() const { return m_size; }
    template <typename Element = void>
    Element* data() const
    {
        return static_cast<Element*>(m_data);
    }

private:
    enum class Kind : std::uint8_t { Device, StreamOrdered, Pinned, Pageable };

    Block(Kind kind, Bytes size, StreamView stream = {}) : m_kind(kind), m_size(size), m_stream(stream) {}
    void swap(Block& other) noexcept;

    Kind m_kind = Kind::Device;
    Bytes m_size;
    StreamView m_stream;
    void* m_data = nullptr;
};

} // namespace streamscope

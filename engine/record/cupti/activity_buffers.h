#pragma once

#include "base/units.h"

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace streamscope {

/// The buffers that CUPTI writes its records into, on their way to the recorder's thread and back.
class ActivityBuffers {
public:
    /// CUPTI withholds a buffer while one record in it is unfinished, so small ones are reported sooner.
    static constexpr Bytes smallSize = kibibyte * 8;
    /// Each change of buffer costs the launching thread, so a storm of launches gets large ones.
    static constexpr Bytes largeSize = kibibyte * 64;

    explicit ActivityBuffers(Bytes limit) : m_limit(limit) {}

    /// Zeroed. Empty once the limit is reached: CUPTI then drops records and counts them.
    std::span<std::uint8_t> lend();
    /// `buffer` is as it was lent.
    void takeBack(std::span<std::uint8_t> buffer, std::size_t used);
    /// For one thread at a time, which holds no lock while it reads.
    void drain(const std::function<void(std::span<std::uint8_t>)>& read);

private:
    struct Filled {
        std::span<std::uint8_t> buffer;
        std::size_t used = 0;
    };

    std::vector<std::uint8_t*>& freeOfSize(Bytes size)
    {
        return size == largeSize ? m_freeLarge : m_freeSmall;
    }

    Bytes m_limit;
    std::mutex m_mutex;
    std::vector<std::vector<std::uint8_t>> m_all;
    Bytes m_held;
    Bytes m_nextSize = smallSize;
    std::vector<std::uint8_t*> m_freeSmall;
    std::vector<std::uint8_t*> m_freeLarge;
    std::vector<Filled> m_filled;
};

} // namespace streamscope

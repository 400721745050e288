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
    static constexpr Bytes bufferSize = kibibyte * 8;

    explicit ActivityBuffers(Bytes limit) : m_limit(limit) {}

    /// Zeroed. Empty once the limit is reached: CUPTI then drops records and counts them.
    std::span<std::uint8_t> lend();
    void takeBack(std::uint8_t* buffer, std::size_t used);
    /// For one thread at a time, which holds no lock while it reads.
    void drain(const std::function<void(std::span<std::uint8_t>)>& read);

private:
    struct alignas(8) Buffer {
        std::array<std::uint8_t, bufferSize.size()> bytes{};
    };

    Bytes m_limit;
    std::mutex m_mutex;
    std::vector<std::unique_ptr<Buffer>> m_all;
    std::vector<std::uint8_t*> m_free;
    std::vector<std::span<std::uint8_t>> m_filled;
};

} // namespace streamscope

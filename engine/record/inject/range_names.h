#pragma once

#include "base/units.h"

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace streamscope {

/// The names that a program gives its ranges, in bounded memory although each may hold a counter. Any thread
/// may call it.
class RangeNames {
public:
    static constexpr std::size_t mostInFull = 1U << 17U;

    /// A copy that lasts as long as this object, with a 0 behind it. It lacks the serial numbers that
    /// PyTorch's emit_nvtx() adds. Once the table is full, a new name has # for each of its numbers.
    std::string_view keep(std::string_view name);
    bool hasOverflowed() const { return m_hasOverflowed; }

private:
    std::string_view add(std::string name);

    std::mutex m_mutex;
    std::set<std::string, std::less<>> m_names;
    Bytes m_size;
    std::atomic<bool> m_hasOverflowed = false;
};

} // namespace streamscope

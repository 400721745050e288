#pragma once

#include "explain/cause.h"

#include <functional>

namespace streamscope {

/// One of a cause's places in the program, numbered from the one with the longest waits. The last number
/// stands for all the rest.
enum class SiteIndex : std::uint8_t { First = 0, Rest = 5 };

/// Changes to make together: for each cause, the sites at which it is fixed.
class Fixes {
public:
    constexpr Fixes() = default;
    /// At every site.
    Fixes(CauseSet causes) // NOLINT(google-explicit-constructor)
    {
        for (const Cause cause : causes.list())
            m_sites[static_cast<std::size_t>(cause)] = everySite;
    }
    Fixes(std::initializer_list<Cause> causes) : Fixes(CauseSet{causes}) {}

    static Fixes at(Cause cause, SiteIndex site)
    {
        Fixes fixes;
        fixes.m_sites[static_cast<std::size_t>(cause)] = bit(site);
        return fixes;
    }

    bool covers(Cause cause, SiteIndex site) const
    {
        return (m_sites[static_cast<std::size_t>(cause)] & bit(site)) != 0;
    }
    bool covers(const Fixes& other) const { return other.without(*this).empty(); }
    bool empty() const { return *this == Fixes{}; }

    /// Those that are fixed anywhere.
    CauseSet causes() const
    {
        CauseSet causes;
        for (std::size_t index = 0; index < causeCount; ++index) {
            if (m_sites[index] != 0)
                causes.insert(static_cast<Cause>(index));
        }
        return causes;
    }

    Fixes without(const Fixes& other) const
    {
        return combined(other, [](unsigned own, unsigned gone) { return own & ~gone; });
    }
    Fixes operator|(const Fixes& other) const { return combined(other, std::bit_or<unsigned>{}); }
    bool operator==(const Fixes&) const = default;

private:
    static constexpr std::uint8_t bit(SiteIndex site)
    {
        return static_cast<std::uint8_t>(1U << static_cast<unsigned>(site));
    }
    static constexpr std::uint8_t everySite = (2U << static_cast<unsigned>(SiteIndex::Rest)) - 1;

    Fixes combined(const Fixes& other, auto operation) const
    {
        Fixes result;
        for (std::size_t index = 0; index < causeCount; ++index)
            result.m_sites[index] =
                static_cast<std::uint8_t>(operation(m_sites[index], other.m_sites[index]));
        return result;
    }

    std::array<std::uint8_t, causeCount> m_sites{};
};

} // namespace streamscope

#pragma once

#include "causality/building/draft.h"

namespace streamscope {

/// Work cannot start before its call does, nor end after a synchronize that covers it has returned. Where
/// the GPU's clock breaks one of these, finds the least shift that mends that without breaking the other.
class ClockMargins {
public:
    /// How long after its call's start some work started.
    void noteStart(Duration margin) { m_starts.note(margin); }
    /// How long before its synchronize's return some work ended.
    void noteEnd(Duration margin) { m_ends.note(margin); }

    /// What to add to the GPU's times.
    Duration correction()
    {
        // With no synchronize to check it against, one early start may be a fault of that record alone.
        const bool checked = m_ends.least != Duration::max();
        Duration shift{};
        if (m_ends.breaches.empty() && m_starts.breaches.size() >= (checked ? 1U : 2U))
            shift = std::clamp(m_ends.least, Duration{},
                               quantileOf(m_starts.breaches, checked ? 1.0 : 0.75) + tolerance::usualLaunch);
        else if (m_starts.breaches.empty() && !m_ends.breaches.empty())
            shift = -std::clamp(m_starts.least, Duration{}, quantileOf(m_ends.breaches, 1.0));
        const Duration size = std::chrono::abs(shift);
        return size <= tolerance::rounding || size > tolerance::largestClockShift ? Duration{} : shift;
    }

private:
    struct Margins {
        std::vector<Duration> breaches;
        Duration least = Duration::max();

        void note(Duration margin)
        {
            least = std::min(least, margin);
            if (margin < -tolerance::rounding)
                breaches.push_back(-margin);
        }
    };

    Margins m_starts;
    Margins m_ends;
};

} // namespace streamscope

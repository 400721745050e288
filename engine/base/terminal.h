#pragma once

#include "base/units.h"

#include <string>

namespace streamscope {

/// "reading 37%" on standard error, rewritten in place and wiped at the end. It shows only on a terminal,
/// and only for work that lasts long enough to notice.
class ProgressLine {
public:
    explicit ProgressLine(std::string activity) : m_activity(std::move(activity)) {}
    ~ProgressLine();
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;

    void show(double fraction);

private:
    std::string m_activity;
    Time m_due = monotonicNow() + std::chrono::milliseconds{500};
    bool m_isShown = false;
};

/// The descriptor of this process's standard input, or -1 where that is a terminal or closed.
int redirectedInput();

} // namespace streamscope

#include "explain/explanation.h"

#include "base/quantities.h"
#include "trace/tolerances.h"

#include <fmt/format.h>

namespace streamscope {

bool Explanation::isMostlyUnexplained() const
{
    return hasWork && ratio(unexplained, wall) >= tolerance::muchUnexplained &&
           (findings.empty() || unexplained > findings.front().lost);
}

std::string Explanation::idleText() const
{
    if (idle == Duration{})
        return "The GPU was never idle for longer than a launch takes.";
    return fmt::format("The GPU was idle for {}, and {:.0f}% of that is unexplained.", formatDuration(idle),
                       100 * ratio(unexplained, idle));
}

std::string Explanation::headline() const
{
    if (isMostlyUnexplained()) {
        return fmt::format("Unexplained: for {}, {:.0f}% of the wall time, the GPU was idle and nothing in "
                           "the trace says why.",
                           formatDuration(unexplained), 100 * ratio(unexplained, wall));
    }
    if (hasWork && findings.empty())
        return fmt::format("No findings: no cause costs as much as {:.0f}% of the wall time.",
                           100 * tolerance::leastLoss);
    return {};
}

} // namespace streamscope

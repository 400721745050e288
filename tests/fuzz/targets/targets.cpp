#include "targets/targets.h"

#include "base/errors.h"

#include <fmt/format.h>

namespace streamscope::fuzz {

std::vector<Target> allTargets()
{
    std::vector<Target> targets = traceTargets();
    std::ranges::copy(textTargets(), std::back_inserter(targets));
    return targets;
}

bool feed(const Target& target, std::string_view input)
{
    try {
        target.read(input);
        return true;
    } catch (const InputError& refusal) {
        require(*refusal.what() != '\0');
        return false;
    }
}

void require(bool holds, std::string_view detail, std::source_location where)
{
    if (!holds)
        throw std::logic_error(
            fmt::format("{}:{} does not hold. {}", where.file_name(), where.line(), detail));
}

} // namespace streamscope::fuzz

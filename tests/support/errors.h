#pragma once

#include "base/errors.h"

#include <gmock/gmock.h>

namespace streamscope::test {

/// Matches a callable that throws an InputError whose message holds every one of `parts`.
template <typename... Parts>
auto refusedWith(const Parts&... parts)
{
    return testing::ThrowsMessage<InputError>(testing::AllOf(testing::HasSubstr(parts)...));
}

} // namespace streamscope::test

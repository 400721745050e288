#pragma once

#include "explain/words/words.h"

namespace streamscope {

/// Where a library made the calls that take most of the time at a finding's line, names its lines. The user
/// cannot rewrite those, but they show which of the library's options matters.
void mentionLibrary(Words& words);

} // namespace streamscope

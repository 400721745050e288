#pragma once

#include <string_view>

namespace streamscope {

/// The calling thread's stack in the form of protocol/raw_stack.h, as a permanentText().
std::string_view currentStack();

} // namespace streamscope

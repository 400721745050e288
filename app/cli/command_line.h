#pragma once

namespace streamscope::cli {

/// Does what the arguments say, reports any fault on standard error, and returns the exit status.
int runCommandLine(int count, char** values) noexcept;

} // namespace streamscope::cli

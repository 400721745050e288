#pragma once

#include <string>

namespace streamscope {

/// What ssh runs when it has no terminal to ask on: shows its question, and prints the answer. Returns the
/// exit status.
int answerLauncherPrompt(const std::string& question);

} // namespace streamscope

#pragma once

#include "fake_cupti.h"

#include <array>
#include <map>
#include <string>

// What the cases of fake-program share.
namespace streamscope::test {

inline std::array streams{FakeStream{13}, FakeStream{14}, FakeStream{15}, FakeStream{16, 1}};

CUstream stream(std::size_t index);
void startCuda();
void say(const char* text);
/// Makes the calls. The kernel is the caller's to run.
CUpti_ActivityKernel9 launch(std::size_t index = 0);
void run(CUpti_ActivityKernel9 kernel);
void launches(long count);

using Cases = std::map<std::string, void (*)()>;
Cases ncclCases();

} // namespace streamscope::test

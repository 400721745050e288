#pragma once

#include <cupti.h>

#include <cstdint>
#include <functional>

// A library with CUPTI's entry points, and these for a program to play the driver with. With FAKE_CUPTI_TAKEN
// set, it says that another profiler holds it.
namespace streamscope::test {

void createFakeContext();
/// Runs `body` between the callbacks of a call, and returns its correlation. A nested call shares that.
std::uint32_t fakeCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, void* parameters,
                       const std::function<void()>& body = {}, int status = 0);
void reportFakeKernel(const CUpti_ActivityKernel9& kernel);

} // namespace streamscope::test

#pragma once

#include <cupti.h>

#include <cstdint>
#include <functional>

// A library with CUPTI's entry points, and these for a program to play the driver with. It is built under
// several names, and FAKE_CUPTI_FAULTS lists what is wrong with each: "toolkit:old,own:taken". See
// hasFault().
namespace streamscope::test {

/// What a handle points to.
struct FakeStream {
    std::uint32_t id = 0;
    std::uint32_t device = 0; ///< There are two, and the first is always the current one.
};

void createFakeContext();
void createFakeStream(FakeStream& stream);
/// Whether a launch would still be reported.
bool isFakeCuptiAtWork();
/// Runs `body` between the callbacks of a call, and returns its correlation. A nested call shares that.
std::uint32_t fakeCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, void* parameters,
                       const std::function<void()>& body = {}, int status = 0);
void reportFakeKernel(const CUpti_ActivityKernel9& kernel);

} // namespace streamscope::test

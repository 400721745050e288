#pragma once

#include "cuda/cuda_check.h"
#include "record/cupti/host_log.h"

// The workload's own CUDA calls. CUPTI sees them by itself. Without it they are logged here.
namespace streamscope {

/// A stream as CUDA and the trace know it.
struct StreamView {
    cudaStream_t handle = nullptr;
    StreamRef ref;
};

struct CallFacts {
    std::optional<StreamRef> stream;
    Bytes bytes;
    cudaEvent_t event = nullptr;
    void* const* address = nullptr; ///< Of device memory. Read once the call has returned.
};

/// From now on, for want of CUPTI.
void logOwnCalls();
bool logsOwnCalls();

class OwnCall {
public:
    OwnCall(std::string_view name, CallRole role, const CallFacts& facts);
    ~OwnCall();
    OwnCall(const OwnCall&) = delete;
    OwnCall& operator=(const OwnCall&) = delete;

private:
    void* const* m_address;
};

/// Makes a call and checks it. `name` must last as long as the process.
void traced(std::string_view name, const CallFacts& facts, auto call)
{
    std::optional<OwnCall> logged;
    if (logsOwnCalls() && ThreadLog::current().muted == 0)
        logged.emplace(name, callRoleOf(name), facts);
    check(call(), name, facts.bytes);
}

} // namespace streamscope

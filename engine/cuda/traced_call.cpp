#include "cuda/traced_call.h"

namespace streamscope {
namespace {

std::atomic<bool> logging = false;
std::atomic<std::uint32_t> lastCorrelation = 0;

} // namespace

void logOwnCalls()
{
    logging = true;
}

bool logsOwnCalls()
{
    return logging;
}

OwnCall::OwnCall(std::string_view name, CallRole role, const CallFacts& facts) : m_address(facts.address)
{
    ThreadLog::current().open({.role = role,
                               .name = name,
                               .correlation = Correlation{++lastCorrelation},
                               .stream = facts.stream,
                               .bytes = facts.bytes,
                               .event = EventId{reinterpret_cast<std::uintptr_t>(facts.event)}});
}

OwnCall::~OwnCall()
{
    int device = 0;
    if (m_address != nullptr)
        checkQuietly(cudaGetDevice(&device), "cudaGetDevice");
    ThreadLog::current().close([&](HostEvent& call) {
        call.address = m_address != nullptr ? reinterpret_cast<std::uintptr_t>(*m_address) : 0;
        call.device = static_cast<DeviceId>(device);
        return true;
    });
}

} // namespace streamscope

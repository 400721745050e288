#include "record/cupti/host_function_timer.h"

#include <memory>

namespace streamscope {
namespace {

template <typename Function>
struct Wrapped {
    Function function;
    void* userData;
    HostEvent callback;
};

void runHostFunction(void* data)
{
    const std::unique_ptr<Wrapped<CUhostFn>> wrapped{static_cast<Wrapped<CUhostFn>*>(data)};
    const LoggedScope scope{wrapped->callback};
    wrapped->function(wrapped->userData);
}

void runStreamCallback(CUstream stream, CUresult status, void* data)
{
    const std::unique_ptr<Wrapped<CUstreamCallback>> wrapped{static_cast<Wrapped<CUstreamCallback>*>(data)};
    const LoggedScope scope{wrapped->callback};
    wrapped->function(stream, status, wrapped->userData);
}

} // namespace

void timeHostFunction(cuLaunchHostFunc_params& parameters, const HostEvent& callback)
{
    if (parameters.fn == nullptr)
        return;
    parameters.userData = new Wrapped<CUhostFn>{parameters.fn, parameters.userData, callback};
    parameters.fn = runHostFunction;
}

void timeHostFunction(cuStreamAddCallback_params& parameters, const HostEvent& callback)
{
    if (parameters.callback == nullptr)
        return;
    parameters.userData = new Wrapped<CUstreamCallback>{parameters.callback, parameters.userData, callback};
    parameters.callback = runStreamCallback;
}

} // namespace streamscope

#include "record/inject/process_state.h"

#include "base/installation.h"
#include "record/cupti/host_log.h"

#include <pthread.h>
#include <unistd.h>

namespace streamscope {
namespace {

ProcessState* state = nullptr;

void startAfreshInChild()
{
    HostLog::startAfresh();
    if (state->socket >= 0)
        ::close(state->socket);
    state = new ProcessState{state->brief};
}

} // namespace

ProcessState* ProcessState::current()
{
    [[maybe_unused]] static const bool briefed = [] {
        try {
            state = new ProcessState{
                RecorderBrief::fromText(environmentVariable(RecorderBrief::variable).value_or(""))};
        } catch (const InputError&) {
            return false;
        }
        return pthread_atfork(nullptr, nullptr, startAfreshInChild) == 0;
    }();
    return state;
}

} // namespace streamscope

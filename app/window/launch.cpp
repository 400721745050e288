#include "window/launch.h"

namespace streamscope {

int runWindow(const WindowStart&)
{
    throw InputError("this build has no window yet");
}

} // namespace streamscope

#include "protocol/nvml.h"

#include <dlfcn.h>

namespace streamscope::nvml {

void* functionNamed(const char* name)
{
    static void* const library = [] {
        void* loaded = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
        const auto start =
            reinterpret_cast<int (*)()>(loaded != nullptr ? dlsym(loaded, "nvmlInit_v2") : nullptr);
        return start != nullptr && start() == success ? loaded : nullptr;
    }();
    return library != nullptr ? dlsym(library, name) : nullptr;
}

} // namespace streamscope::nvml

#include "record/swap/real_driver.h"

#include <dlfcn.h>

#include <atomic>

namespace streamscope {

SymbolLookup nextLookup()
{
    static constinit std::atomic<SymbolLookup> next = nullptr;
    if (next == nullptr) {
        // The C library's finds the next in line, which may be that of another preloaded library.
        const auto original = reinterpret_cast<SymbolLookup>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
        next = reinterpret_cast<SymbolLookup>(original(RTLD_NEXT, "dlsym"));
    }
    return next;
}

void* driverSymbol(const char* name, bool mayLoad)
{
    // Never closed, so that the driver's functions stay where they are.
    static constinit std::atomic<void*> driver = nullptr;
    if (driver == nullptr)
        driver = dlopen("libcuda.so.1", mayLoad ? RTLD_LAZY : RTLD_LAZY | RTLD_NOLOAD);
    void* const symbol = driver != nullptr ? nextLookup()(driver, name) : nullptr;
    if (symbol == nullptr)
        dlerror(); // The program must not find an error that is ours.
    return symbol;
}

} // namespace streamscope

// A program finds a driver function in one of three ways: by linking to it, with dlsym(), or with
// cuGetProcAddress(), as the runtime does, static or shared. Each leads to a hook.
#include "record/swap/hooked_functions.h"
#include "record/swap/swapped_calls.h"

#include <dlfcn.h>

namespace streamscope {
namespace {

struct HookedFunction {
    const char* symbol;
    const char* name;
    int version;
    bool isPerThread;
    void* (*hook)();
};

void* hookInPlaceOf(const RealDriver& driver, std::string_view name, void* function);

/// The driver, or a profiler that it calls back, may make calls of its own.
thread_local constinit bool isInHook = false;

class InHook {
public:
    InHook() { isInHook = true; }
    ~InHook() { isInHook = false; }
    InHook(const InHook&) = delete;
    InHook& operator=(const InHook&) = delete;
};

template <const char* Symbol, auto Replacement, typename Function>
struct Hook;

template <const char* Symbol, auto Replacement, typename... Arguments>
struct Hook<Symbol, Replacement, CUresult (*)(Arguments...)> {
    static CUresult call(Arguments... arguments)
    try {
        static constinit std::atomic<decltype(&call)> known = nullptr;
        if (known == nullptr)
            known = reinterpret_cast<decltype(&call)>(driverSymbol(Symbol));
        const auto real = known.load();
        if (real == nullptr)
            return CUDA_ERROR_NOT_SUPPORTED;
        if (isInHook)
            return real(arguments...);
        const InHook inHook;
        return Replacement(SwappedProcess::current(), real, arguments...);
    } catch (const std::bad_alloc&) {
        return CUDA_ERROR_OUT_OF_MEMORY; // As from the driver, when the host has none.
    }
    static void* address() { return reinterpret_cast<void*>(&call); }
};

using namespace swapped;

constexpr auto tellFunction = [](SwappedProcess& process, auto real, const char* name, void** function,
                                 auto... arguments) {
    const CUresult status = real(name, function, arguments...);
    if (status == CUDA_SUCCESS && *function != nullptr)
        *function = hookInPlaceOf(process.driver, name, *function);
    return status;
};

// The exported symbol is a jump, so that no signature is written a second time.
#define STREAMSCOPE_DEFINE_HOOK(name, suffix, version, variant, replacement)                                 \
    constexpr char symbolOf##name##suffix##variant[] = #name #suffix #variant;                               \
    using HookOf##name##suffix##variant =                                                                    \
        Hook<symbolOf##name##suffix##variant, replacement, PFN_##name##_v##version##variant>;                \
    [[gnu::used]] constexpr auto jumpOf##name##suffix##variant asm("jump_" #name #suffix #variant) =         \
        &HookOf##name##suffix##variant::call;                                                                \
    asm(".pushsection .text\n.globl " #name #suffix #variant "\n.type " #name #suffix #variant               \
        ", @function\n" #name #suffix #variant ": jmp *jump_" #name #suffix #variant "(%rip)\n.popsection");
STREAMSCOPE_HOOKED_FUNCTIONS(STREAMSCOPE_DEFINE_HOOK) // NOLINT(modernize-avoid-c-arrays)

#define STREAMSCOPE_LIST_HOOK(name, suffix, version, variant, replacement)                                   \
    HookedFunction{#name #suffix #variant, #name, version, sizeof(#variant) > 1,                             \
                   &HookOf##name##suffix##variant::address},
constexpr auto hookedFunctions = std::to_array({STREAMSCOPE_HOOKED_FUNCTIONS(STREAMSCOPE_LIST_HOOK)});

/// A name stands for several functions, and a later driver may add one. So it is known by its address.
void* hookInPlaceOf(const RealDriver& driver, std::string_view name, void* function)
{
    for (const HookedFunction& hooked : hookedFunctions) {
        const cuuint64_t flags = hooked.isPerThread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                    : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
        void* known = nullptr;
        if (hooked.name == name &&
            driver.procAddress(hooked.name, &known, hooked.version, flags) == CUDA_SUCCESS &&
            known == function && driverSymbol(hooked.symbol) != nullptr)
            return hooked.hook();
    }
    return function;
}

const HookedFunction* hookedAs(std::string_view symbol)
{
    const auto* const found = std::ranges::find(hookedFunctions, symbol, &HookedFunction::symbol);
    return found != hookedFunctions.end() ? found : nullptr;
}

void* lookUpHooked(void* library, const char* symbol)
{
    void* const real = driverSymbol(symbol, false);
    void* const found = nextLookup()(library, symbol); // Last, so that dlerror() tells of this one.
    return found != nullptr && found == real ? hookedAs(symbol)->hook() : found;
}

/// A search of all libraries meets our exported symbols by itself.
[[gnu::used]] SymbolLookup chooseLookup(void* library, const char* symbol) asm("choose_lookup");
SymbolLookup chooseLookup(void* library, const char* symbol)
{
    // Letter by letter, since a sanitizer that has taken over strlen() calls dlsym() before it can serve
    // that.
    const bool mayBeHooked =
        library != RTLD_DEFAULT && library != RTLD_NEXT && symbol[0] == 'c' && symbol[1] == 'u';
    return mayBeHooked && hookedAs(symbol) != nullptr ? lookUpHooked : nextLookup();
}

// What dlsym() finds depends on who called it, so ours must leave by a jump, which C++ cannot promise.
asm(R"(
    .pushsection .text
    .globl dlsym
    .type dlsym, @function
dlsym:
    .cfi_startproc
    push %rdi
    .cfi_adjust_cfa_offset 8
    push %rsi
    .cfi_adjust_cfa_offset 8
    push %rsi
    .cfi_adjust_cfa_offset 8
    call choose_lookup
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rdi
    .cfi_adjust_cfa_offset -8
    jmp *%rax
    .cfi_endproc
    .size dlsym, . - dlsym
    .popsection
)");

} // namespace
} // namespace streamscope

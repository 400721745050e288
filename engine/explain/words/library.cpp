#include "explain/words/context.h"

namespace streamscope {
namespace {

struct Signs {
    bool python = false;
    bool jax = false;
    bool cupy = false;
    bool tensorFlow = false;
    bool cppSource = false;
    bool runtimeCall = false;
    bool runtimeLaunch = false;
    bool driverLaunch = false;
};

bool isCuPys(std::string_view kernel)
{
    return kernel.starts_with("cupy_") || kernel.starts_with("cupyx_");
}

Signs signsIn(const Trace& trace)
{
    Signs signs;
    signs.python = std::ranges::any_of(trace.info().processes, [](const ProcessInfo& process) {
        return contains(lowercase(process.name), "python");
    });
    for (const std::string_view name : trace.catalog().strings()) {
        signs.python |= contains(name, ".py:") || contains(name, ".py(");
        signs.jax |= name.starts_with("PjitFunction") || contains(name, "jax.Array") ||
                     name.starts_with("XlaModule:#hlo_module=jit");
        signs.cupy |= isCuPys(name);
        signs.tensorFlow |= contains(name, "tensorflow::");
        signs.cppSource |= contains(name, ".cu:") || contains(name, ".cpp:");
        signs.runtimeCall |= name.starts_with("cuda");
        signs.runtimeLaunch |= name.starts_with("cudaLaunch");
        signs.driverLaunch |= name.starts_with("cuLaunch");
    }
    return signs;
}

} // namespace

Library libraryOf(const Graph& graph, WorkIndex near)
{
    const Trace& trace = *graph.trace;
    if (near != noIndex && isCuPys(trace.name(graph.work[near].span)))
        return Library::CuPy;
    const Signs signs = signsIn(trace);
    if (graph.framework == Framework::PyTorch) {
        const bool isLibTorch =
            signs.cppSource && !signs.python && trace.info().profiler != Profiler::PyTorch;
        return isLibTorch ? Library::Unknown : Library::PyTorch;
    }
    if (signs.jax)
        return Library::Jax;
    if (signs.cupy)
        return Library::CuPy;
    if (signs.python || signs.tensorFlow || graph.framework == Framework::Xla)
        return Library::Unknown;
    // Other languages compile their kernels as they run, and so launch them through the driver.
    const bool launchesAsCpp = signs.runtimeLaunch || signs.cppSource || !signs.driverLaunch;
    return signs.runtimeCall && launchesAsCpp ? Library::CudaRuntime : Library::Unknown;
}

} // namespace streamscope

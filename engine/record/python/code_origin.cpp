#include "record/python/code_origin.h"

#include <algorithm>

namespace streamscope {
namespace {

/// "logging/__init__.py".
std::string_view inStandardLibrary(std::string_view file)
{
    for (const std::string_view folder : {"/lib/python3.", "/lib64/python3."}) {
        const std::size_t at = file.rfind(folder);
        if (at == std::string_view::npos)
            continue;
        const std::size_t end = file.find_first_not_of("0123456789", at + folder.size());
        if (end != std::string_view::npos && file[end] == '/')
            return file.substr(end + 1);
    }
    return {};
}

CodeRole roleInPackage(std::string_view file, std::string_view function)
{
    constexpr auto frameworks = nameList("torch/", "functorch/", "triton/", "jax/", "jaxlib/", "jax_plugins/",
                                         "cupy/", "cupyx/", "cupy_backends/", "numba/", "numba_cuda/",
                                         "tensorflow/", "warp/", "pycuda/", "cuda/", "nvidia/", "numpy/");
    constexpr auto compilers = nameList(
        "torch/_dynamo/convert_frame.py", "torch/_inductor/compile_fx.py", "jax/_src/compiler.py",
        "cupy/cuda/compiler.py", "triton/compiler/code_generator.py", "triton/backends/nvidia/compiler.py");
    constexpr auto algorithms =
        nameList("torch/amp/", "torch/optim/", "torch/nn/utils/", "torch/nn/parallel/",
                 "torch/distributions/", "torch/distributed/", "cupyx/scipy/");
    CodeRole role{startsWithAny(file, frameworks) ? CodeOrigin::Framework : CodeOrigin::Library};
    role.waitsUnasked = role.origin == CodeOrigin::Library || startsWithAny(file, algorithms);
    if (startsWithAny(file, compilers))
        role.activity = HostActivity::Compiling;
    else if (file == "torch/utils/data/dataloader.py")
        role.activity = HostActivity::LoadingData;
    else if (file == "torch/_tensor_str.py" || (file.starts_with("tqdm/") && function == "refresh"))
        role.activity = HostActivity::Printing;
    role.runsBackward = file.starts_with("torch/autograd/") &&
                        (function == "backward" || function == "grad" || function == "_engine_run_backward");
    return role;
}

} // namespace

CodeRole roleOf(std::string_view file, std::string_view function)
{
    if (file.empty() || file.starts_with('<')) {
        if (startsWithAny(file, nameList("<stdin>", "<stdin-", "<ipython-input-", "<python-input-")))
            return {CodeOrigin::User};
        return {file == "<string>" ? CodeOrigin::Command : CodeOrigin::Hidden};
    }
    if (const std::string_view inside = pathInPackages(file); !inside.empty())
        return roleInPackage(inside, function);
    if (const std::string_view inside = inStandardLibrary(file); !inside.empty()) {
        return {.origin = CodeOrigin::Python,
                .activity = inside.starts_with("logging/") || inside == "pprint.py" ? HostActivity::Printing
                                                                                    : HostActivity::Unknown,
                .idles = startsWithAny(inside, nameList("threading.py", "queue.py", "selectors.py",
                                                        "multiprocessing/", "concurrent/")),
                .startsThread = inside == "threading.py" && function == "_bootstrap"};
    }
    if (contains(file, "/torchinductor_") || contains(file, "/torch_compile_cache/"))
        return {CodeOrigin::Framework};
    const std::size_t slash = file.rfind('/');
    const bool isLauncher = slash != std::string_view::npos && file.substr(0, slash).ends_with("/bin") &&
                            !file.ends_with(".py") && function == "<module>";
    return {isLauncher ? CodeOrigin::Python : CodeOrigin::User};
}

} // namespace streamscope

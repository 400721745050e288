#include "trace/native_frames.h"

#include "base/enum_names.h"
#include "trace/labels.h"

#include <algorithm>
#include <cctype>

namespace streamscope {
namespace {

/// As "cudaFree" is for "cuda".
bool isCallOf(std::string_view function, std::span<const std::string_view> interfaces)
{
    return std::ranges::any_of(interfaces, [function](std::string_view start) {
        return function.size() > start.size() && function.starts_with(start) &&
               std::isupper(static_cast<unsigned char>(function[start.size()])) != 0;
    });
}

} // namespace

std::string bareFunctionName(std::string_view symbol)
{
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    const std::string full = demangled(std::string{symbol});
    std::string name;
    int depth = 0;
    for (std::string_view rest = full; !rest.empty(); rest.remove_prefix(1)) {
        const char letter = rest.front();
        if (rest.starts_with(anonymous))
            rest.remove_prefix(anonymous.size() - 1);
        else if (letter == '<' || letter == '>')
            depth = std::max(depth + (letter == '<' ? 1 : -1), 0);
        else if (depth == 0 && (letter == '(' || letter == '{' || letter == '[' || letter == '.'))
            break;
        else if (depth == 0 && letter == ' ')
            name.clear(); // That was the return type.
        else if (depth == 0)
            name += letter;
    }
    return name.ends_with("::") ? name.substr(0, name.size() - 2) : name;
}

FrameOrigin originOfModule(std::string_view module)
{
    constexpr auto plumbing = nameList("libstreamscope_", "libToolsInjection", "libcupti", "libcuda.",
                                       "libcudart", "libc.", "libc-", "libstdc++", "libpthread", "libffi",
                                       "ld-linux", "libc10", "libpython", "python", "[");
    constexpr auto libraries =
        nameList("libcublas", "libcusparse", "libcusolver", "libcufft", "libcurand", "libcudnn",
                 "libcutensor", "libcudss", "libcudafor", "libnccl", "libnpp", "libnvjpeg", "libnvinfer",
                 "libnvshmem", "libmagma", "libamgx", "libkokkos", "libopencv_", "libmpi", "libopen-pal",
                 "libucp", "libuct", "libacchost", "libaccdevice", "libgomp", "libomptarget", "libnvomp");
    return startsWithAny(module, plumbing)    ? FrameOrigin::Plumbing
           : startsWithAny(module, libraries) ? FrameOrigin::Library
                                              : FrameOrigin::Program;
}

FrameOrigin originOfFrame(std::string_view function, std::string_view module, std::string_view source)
{
    // The CUDA runtime, Thrust and libraries of templates are linked into the program itself.
    constexpr auto plumbing =
        nameList("0x", "libcudart", "__cuda", "__device_stub", "__wrapper__device_stub",
                 "cudart::", "thrust::", "cub::", "cuda::", "std::", "__gnu_cxx::", "c10::", "_start");
    constexpr auto plumbingSources =
        nameList("/include/thrust/", "/include/cub/", "/include/cuda", "/include/cccl/", "/include/crt/",
                 "/include/c++/", ".cudafe1.stub.c");
    if (function.empty() || startsWithAny(function, plumbing) ||
        (source.empty() && isCallOf(function, nameList("cuda", "cu"))) ||
        std::ranges::any_of(plumbingSources,
                            [source](std::string_view part) { return contains(source, part); }))
        return FrameOrigin::Plumbing;
    const bool isLibrary =
        startsWithAny(function, nameList("Kokkos::", "RAJA::", "rmm::", "cutlass::")) ||
        source.starts_with("/usr/include/") ||
        (source.empty() && isCallOf(function, nameList("cublas", "cusparse", "cusolver", "cufft", "curand")));
    return std::max(originOfModule(module), isLibrary ? FrameOrigin::Library : FrameOrigin::Program);
}

} // namespace streamscope

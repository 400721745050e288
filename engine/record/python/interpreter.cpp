#include "record/python/interpreter.h"

#include "base/errors.h"
#include "base/text.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

namespace streamscope {
namespace {

/// Places in the _Py_DebugOffsets with which _PyRuntime begins.
struct Published {
    int minor;
    std::size_t threadFrame;
    std::size_t framePrevious;
    std::size_t codeFile;
    std::size_t collector;
    std::size_t isCollecting;
};
constexpr std::array published{Published{13, 184, 232, 280, 80, 576}, Published{14, 208, 256, 320, 88, 656}};

/// The handle stays open, so that the functions outlast the program's own dlclose().
std::optional<void*> libraryWithPython(std::span<const std::filesystem::path> libraries)
{
    if (dlsym(RTLD_DEFAULT, "Py_GetVersion") != nullptr)
        return RTLD_DEFAULT;
    for (const std::filesystem::path& path : libraries) {
        if (!path.filename().string().starts_with("libpython"))
            continue;
        void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (library != nullptr && dlsym(library, "Py_GetVersion") != nullptr)
            return library;
    }
    return std::nullopt;
}

/// Alphas and betas still change their structures.
const PythonLayout* layoutOf(std::string_view version)
{
    const auto* const layout = std::ranges::find_if(pythonLayouts, [version](const PythonLayout& known) {
        return version.starts_with(fmt::format("3.{}.", known.minor));
    });
    const bool isEarly = version.find_first_of("ab") != std::string_view::npos;
    return layout == pythonLayouts.end() || isEarly ? nullptr : layout;
}

/// Returns whether what the interpreter says of itself, if anything, agrees with the layout.
bool takePublished(PythonLayout& layout, const GuardedMemory& memory, Address runtime)
{
    const auto* const places = std::ranges::find(published, layout.minor, &Published::minor);
    if (places == published.end())
        return true;
    const auto at = [&](std::size_t place) { return memory.read<std::size_t>(runtime + place).value_or(0); };
    layout.isCollecting = at(places->collector) + at(places->isCollecting);
    return at(0) == valueAt<std::size_t>("xdebugpy", 0) && at(places->threadFrame) == layout.threadFrame &&
           at(places->framePrevious) == layout.framePrevious && at(places->codeFile) == layout.codeFile;
}

} // namespace

std::optional<Interpreter> Interpreter::find(std::span<const std::filesystem::path> libraries)
{
    const std::optional<void*> library = libraryWithPython(libraries);
    if (!library) {
        if (dlsym(RTLD_DEFAULT, "PyPy_GetVersion") != nullptr)
            throw Error("the recorder knows CPython, and this is PyPy");
        return std::nullopt;
    }
    const auto symbol = [&](const char* name) { return dlsym(*library, name); };
    const auto addressOf = [&](const char* name) { return reinterpret_cast<Address>(symbol(name)); };

    const std::string_view banner = reinterpret_cast<const char* (*)()>(symbol("Py_GetVersion"))();
    const std::string version = terminalSafe(banner.substr(0, banner.find(' ')));
    const PythonLayout* layout = layoutOf(version);
    if (layout == nullptr)
        throw Error(fmt::format("the recorder knows the releases of CPython 3.{} to 3.{}, and this is {}",
                                pythonLayouts.front().minor, pythonLayouts.back().minor, version));
    Interpreter python{.layout = *layout,
                       .codeType = addressOf("PyCode_Type"),
                       .stringType = addressOf("PyUnicode_Type"),
                       .bytesType = addressOf("PyBytes_Type"),
                       .stateOfThisThread =
                           reinterpret_cast<void* (*)()>(symbol("PyGILState_GetThisThreadState")),
                       .isFinalizing = reinterpret_cast<int (*)()>(
                           symbol(layout->minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing"))};

    const GuardedMemory memory;
    if (!memory.read<int>(reinterpret_cast<Address>(&layout->minor)))
        throw Error("this system forbids process_vm_readv, with which the recorder reads them");
    // A free-threaded build, or one that traces references, has a larger head on every object.
    const bool isUsual =
        memory.read<Address>(python.codeType + PythonLayout::objectType) == addressOf("PyType_Type") &&
        memory.read<std::size_t>(python.codeType + PythonLayout::typeBasicSize) == layout->codeSize;
    if (!isUsual || !takePublished(python.layout, memory, addressOf("_PyRuntime")) ||
        python.stateOfThisThread == nullptr || python.isFinalizing == nullptr)
        throw Error(fmt::format("the recorder does not know this {}build of Python {}",
                                contains(banner, "free-threading") ? "free-threaded " : "", version));
    return python;
}

bool Interpreter::isCollecting(const GuardedMemory& memory, Address threadState) const
{
    const Address flag =
        memory.read<Address>(threadState + PythonLayout::threadInterpreter).value_or(0) + layout.isCollecting;
    if (memory.read<int>(flag) != 1)
        return false;
    // Up to 3.12 nothing promises the place. The collector's state is known by a pointer into itself.
    constexpr std::size_t pointerBefore = 104;
    constexpr std::size_t targetBefore = 176;
    return layout.minor >= 13 || memory.read<Address>(flag - pointerBefore) == flag - targetBefore;
}

} // namespace streamscope

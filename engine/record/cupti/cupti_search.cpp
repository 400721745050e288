#include "record/cupti/cupti_search.h"

#include "base/installation.h"
#include "base/text.h"
#include "record/cupti/loaded_objects.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

namespace streamscope {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr auto sonames = std::to_array({"libcupti.so.13", "libcupti.so.12"});

void append(Paths& list, const Paths& more)
{
    list.insert(list.end(), more.begin(), more.end());
}

Paths entriesStartingWith(const fs::path& folder, std::string_view prefix)
{
    Paths found;
    std::error_code error;
    for (fs::directory_iterator entry{folder, error}, end; !error && entry != end; entry.increment(error)) {
        if (entry->path().filename().string().starts_with(prefix))
            found.push_back(entry->path());
    }
    std::ranges::sort(found, std::greater{});
    return found;
}

Paths pathsIn(std::initializer_list<const char*> variables)
{
    Paths paths;
    for (const char* name : variables) {
        const std::string list = environmentVariable(name).value_or("");
        for (const std::string_view path : split(list, ':')) {
            if (!path.empty())
                paths.emplace_back(path);
        }
    }
    return paths;
}

Paths toolkitFolders()
{
    Paths roots = pathsIn({"CUDA_HOME", "CUDA_PATH"});
    roots.emplace_back("/usr/local/cuda");
    append(roots, entriesStartingWith("/usr/local", "cuda-"));
    roots.emplace_back("/opt/cuda");

    Paths folders;
    for (const fs::path& root : roots)
        append(folders, {root / "lib64", root / "extras/CUPTI/lib64"});
    return folders;
}

/// Asking the loader for CUPTI by name would tie that name to its copy for good, so its folders are searched.
Paths systemFolders()
{
    Paths folders = loaderFolders();
    for (const fs::path& list : entriesStartingWith("/etc/ld.so.conf.d", "")) {
        std::ifstream lines{list};
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with('/'))
                folders.emplace_back(trimmed(line));
        }
    }
    return folders;
}

Paths wheelFolders(const fs::path& packages)
{
    return {packages / "nvidia/cu13/lib", packages / "nvidia/cuda_cupti/lib", packages / "torch/lib"};
}

Paths environmentFolders(const Paths& prefixes)
{
    Paths folders;
    for (const fs::path& prefix : prefixes) {
        for (const fs::path& python : entriesStartingWith(prefix / "lib", "python3")) {
            for (const char* packages : {"site-packages", "dist-packages"})
                append(folders, wheelFolders(python / packages));
        }
        folders.push_back(prefix / "lib");
    }
    return folders;
}

/// Where a Python program's own `import torch` would find it. Empty for any other program.
Paths interpreterFolders()
{
    if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") == nullptr)
        return {};
    Paths folders;
    for (const fs::path& packages : pathsIn({"PYTHONPATH"}))
        append(folders, wheelFolders(packages));
    std::set<fs::path> inUse;
    for (const fs::path& library : loadedLibraries()) {
        const std::size_t at = library.native().rfind("-packages/");
        if (at == std::string::npos)
            continue;
        const fs::path packages = library.native().substr(0, at) + "-packages";
        if (inUse.insert(packages).second)
            append(folders, wheelFolders(packages));
    }
    // An interpreter needs no activation. In a virtual environment the path that started it is a link.
    const fs::path started = reinterpret_cast<const char*>(getauxval(AT_EXECFN)); // NOLINT(*-no-int-to-ptr)
    append(folders, environmentFolders({started.parent_path() / "..", programDirectory().parent_path()}));
    return folders;
}

Paths otherPythonFolders()
{
    Paths prefixes = pathsIn({"VIRTUAL_ENV", "CONDA_PREFIX"});
    if (const auto home = environmentVariable("HOME"))
        prefixes.push_back(fs::path{*home} / ".local");
    append(prefixes, {programDirectory().parent_path(), "/usr/local"});
    return environmentFolders(prefixes);
}

} // namespace

Paths cuptiLibrariesAt(const fs::path& place)
{
    std::error_code ignored;
    if (fs::is_regular_file(place, ignored))
        return {place};
    Paths found;
    for (const char* name : sonames) {
        if (fs::exists(place / name, ignored))
            found.push_back(place / name);
    }
    return found;
}

Paths loadedCuptiLibraries()
{
    Paths loaded = loadedLibraries();
    // Wheels that carry it add a hash to its name.
    std::erase_if(loaded, [](const fs::path& path) {
        const std::string name = path.filename();
        return !name.starts_with("libcupti.so") && !name.starts_with("libcupti-");
    });
    return loaded;
}

Paths cuptiCandidates()
{
    Paths found = loadedCuptiLibraries();
    for (const Paths& folders :
         {interpreterFolders(), toolkitFolders(), systemFolders(), otherPythonFolders()}) {
        for (const fs::path& folder : folders)
            append(found, cuptiLibrariesAt(folder));
    }
    std::set<fs::path> files;
    std::erase_if(found, [&files](const fs::path& path) {
        std::error_code ignored;
        return !files.insert(fs::canonical(path, ignored)).second;
    });
    return found;
}

} // namespace streamscope

#pragma once

#include <filesystem>
#include <span>
#include <vector>

// What the dynamic loader holds of this process, and two small changes to it.
namespace streamscope {

/// The shared libraries that are loaded, in their order.
std::vector<std::filesystem::path> loadedLibraries();
/// Goes up with each library that is loaded.
std::uint64_t librariesEverLoaded();
/// Where the loader looks for the main program's libraries, apart from its cache.
std::vector<std::filesystem::path> loaderFolders();

/// The loader gives a library that it holds to whoever asks for that soname. After this, the program gets the
/// copy that it would have got without us, which is this one only if it is the same file.
void hideSoname(void* library);

struct Diversion {
    void* function = nullptr; ///< As dlsym() gave it.
    void* replacement = nullptr;
};

/// Sends other libraries' calls of these functions to their replacements, whether those libraries are bound
/// already, are loaded later, or use dlsym(). Pointers that were taken earlier stay as they are.
void divert(std::span<const Diversion> diversions);

} // namespace streamscope

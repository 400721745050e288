// An interpreter whose script starts CUDA through one library, and only then imports a framework.
// usage: fake-python FRAMEWORK
#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" int Py_IsInitialized() // NOLINT(readability-identifier-naming)
{
    return 1;
}

int main(int /*count*/, char** values)
{
    void* recorder = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    reinterpret_cast<int (*)()>(dlsym(recorder, "InitializeInjection"))();
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
            if (std::strstr(library->dlpi_name, "fake-toolkit") != nullptr)
                std::printf("toolkit loaded; ");
            return 0;
        },
        nullptr);
    std::printf("%s", dlopen(values[1], RTLD_NOW) != nullptr ? "imported" : dlerror());
}

#include "base/installation.h"

#include <cstdlib>

namespace streamscope {

std::string_view productVersion()
{
    return STREAMSCOPE_VERSION;
}

std::filesystem::path programDirectory()
{
    return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

std::filesystem::path resourceDirectory()
{
    return programDirectory().parent_path() / "share" / "streamscope";
}

std::optional<std::string> environmentVariable(const char* name)
{
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0')
        return std::nullopt;
    return value;
}

} // namespace streamscope

#include "protocol/helper_programs.h"

#include "base/installation.h"

#include <fmt/format.h>

namespace streamscope {

std::filesystem::path helperPath(std::string_view program)
{
    if (const auto other = environmentVariable("STREAMSCOPE_ENGINE"); other && program == workerProgram)
        return *other;
    return programDirectory() / program;
}

std::filesystem::path recorderPath()
{
    return programDirectory().parent_path() / "lib" / "libstreamscope_inject.so";
}

std::string missingPart(const std::filesystem::path& path)
{
    return fmt::format("{} is missing, as it is from a build without the CUDA Toolkit. Install the toolkit "
                       "(https://developer.nvidia.com/cuda-downloads) and build again.",
                       path.string());
}

} // namespace streamscope

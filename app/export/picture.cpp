#include "export/picture.h"

namespace streamscope {

bool isPicturePath(const std::filesystem::path& path)
{
    const std::string extension = lowercase(path.extension().string());
    return extension == ".png" || extension == ".svg" || extension == ".pdf";
}

void exportPicture(const TracePtr&, const std::filesystem::path&, const PictureOptions&)
{
    throw InputError("this build cannot draw pictures yet");
}

std::string pictureSvg(const TracePtr&, const PictureOptions&)
{
    throw InputError("this build cannot draw pictures yet");
}

} // namespace streamscope

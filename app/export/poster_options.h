#pragma once

#include "export/picture.h"
#include "export/poster.h"

// What a command's options do to a poster. All of these throw InputError.
namespace streamscope {

/// The file's extension chooses some defaults.
void applyPage(Poster& poster, const PictureOptions& options, const std::filesystem::path& name);
void applyWords(Poster& poster, const PictureOptions& options);
/// In the format that the extension names, which may also be .gif.
std::string posterBytes(const Poster& poster, const std::filesystem::path& name);
void savePoster(const Poster& poster, const std::filesystem::path& path);

} // namespace streamscope

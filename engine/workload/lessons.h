#pragma once

#include "workload/workload_file.h"

namespace streamscope {

/// The bundled lessons in teaching order, `sandbox` first. Read once. Throws InputError.
const std::vector<WorkloadFile>& lessons();

/// Throws InputError, with the nearest id.
const WorkloadFile& lessonNamed(std::string_view id);

/// Where a variant's bundled recording from a real GPU is.
std::filesystem::path lessonTracePath(std::string_view lesson, std::string_view variant);

/// What a command's argument names: a workload file or a lesson, with or without ":VARIANT".
Workload resolveWorkload(std::string_view argument);

/// The file that such an argument names. Empty for a lesson.
std::filesystem::path workloadPath(std::string_view argument);

/// What a command's TRACE argument names: a file, or "LESSON[:VARIANT]" for that lesson's recording.
std::filesystem::path resolveTracePath(std::string_view argument);

} // namespace streamscope

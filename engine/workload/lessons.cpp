#include "workload/lessons.h"

#include "base/installation.h"

#include <fmt/format.h>

#include <algorithm>

namespace streamscope {
namespace {

std::vector<WorkloadFile> readLessons()
{
    const std::filesystem::path folder = resourceDirectory() / "lessons";
    std::vector<WorkloadFile> files;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
        if (entry.path().extension() == ".toml")
            files.push_back(loadWorkloadFile(entry.path()));
    }
    if (files.empty())
        throw InputError(fmt::format("{} has no lessons: this installation is incomplete", folder.string()));
    for (WorkloadFile& file : files) {
        for (Variant& variant : file.variants)
            variant.workload.origin = fmt::format("{}:{}", file.id, variant.name);
    }
    std::ranges::sort(files, {}, [](const WorkloadFile& file) { return std::tie(file.order, file.id); });
    return files;
}

struct Reference {
    std::string_view subject;
    std::string_view variant;
};

bool isFile(std::string_view path)
{
    std::error_code error;
    return std::filesystem::exists(path, error) && !std::filesystem::is_directory(path, error);
}

Reference splitVariant(std::string_view argument)
{
    const std::size_t colon = argument.rfind(':');
    if (colon == std::string_view::npos || isFile(argument))
        return {argument, {}};
    return {argument.substr(0, colon), argument.substr(colon + 1)};
}

/// A missing file is then reported as that, and not as an unknown lesson.
bool meansFile(std::string_view subject)
{
    return isFile(subject) || subject.find_first_of("/\\.") != std::string_view::npos;
}

} // namespace

const std::vector<WorkloadFile>& lessons()
{
    static const std::vector<WorkloadFile> all = readLessons();
    return all;
}

const WorkloadFile& lessonNamed(std::string_view id)
{
    std::vector<std::string_view> ids;
    for (const WorkloadFile& lesson : lessons()) {
        if (sameName(lesson.id, id))
            return lesson;
        ids.push_back(lesson.id);
    }
    throw InputError(unknownName("lesson", id, ids));
}

std::filesystem::path lessonTracePath(std::string_view lesson, std::string_view variant)
{
    return resourceDirectory() / "recordings" / lesson / fmt::format("{}.sscope", variant);
}

Workload resolveWorkload(std::string_view argument)
{
    const auto [subject, variant] = splitVariant(argument);
    if (meansFile(subject))
        return loadWorkloadFile(subject).variant(variant).workload;
    return lessonNamed(subject).variant(variant).workload;
}

std::filesystem::path workloadPath(std::string_view argument)
{
    const std::string_view subject = splitVariant(argument).subject;
    return meansFile(subject) ? subject : std::string_view{};
}

std::filesystem::path resolveTracePath(std::string_view argument)
{
    const auto [subject, variant] = splitVariant(argument);
    // A folder of a lesson's name is named as ./NAME.
    std::error_code ignored;
    if (meansFile(subject) || (std::filesystem::is_directory(argument, ignored) &&
                               std::ranges::count(lessons(), subject, &WorkloadFile::id) == 0))
        return argument;
    const WorkloadFile& lesson = lessonNamed(subject);
    return lessonTracePath(lesson.id, lesson.variant(variant).name);
}

} // namespace streamscope

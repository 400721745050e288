#include "engine/explain/known_traces.h"

#include "formats/trace_file.h"
#include "support/files.h"
#include "support/import_samples.h"
#include "support/prediction.h"
#include "trace/slicing.h"
#include "workload/lessons.h"

#include <fmt/format.h>

namespace streamscope::test {
namespace {

namespace fs = std::filesystem;

/// Null for a file that is no trace.
TracePtr openFixture(const fs::path& path)
{
    if (path.extension() == ".sql")
        return readTrace(databaseBytes(path.filename().string()), path.filename());
    return path.extension() == ".sscope" || path.extension() == ".json" ? openTrace(path) : nullptr;
}

} // namespace

void forEachKnownTrace(const std::function<void(const std::string&, const TracePtr&)>& visit)
{
    const DeviceProfile profile = loadProfile();
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants) {
            const std::string name = fmt::format("{}:{}", lesson.id, variant.name);
            visit("recorded/" + name, openTrace(lessonTracePath(lesson.id, variant.name)));
            visit("model/" + name, predict(variant.workload, profile));
        }
    }

    const fs::path folder = sourcePath("tests/fixtures");
    std::vector<fs::path> files(fs::recursive_directory_iterator{folder}, {});
    std::ranges::sort(files);
    for (const fs::path& file : files) {
        // Those are judged by their steps, in steps_test.cpp.
        const TracePtr trace = file.parent_path().filename() == "loops" ? nullptr : openFixture(file);
        if (!trace)
            continue;
        const std::string name = "fixtures/" + file.lexically_relative(folder).string();
        visit(name, trace);
        if (std::ranges::count(trace->catalog().strings(), "measured") > 0)
            visit(name + "@measured", launchedInRange(*trace, "measured"));
    }
}

} // namespace streamscope::test

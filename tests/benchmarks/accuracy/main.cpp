// Records workloads on a GPU, so that the model and the predictions can be held against them.
#include "analysis/calibration.h"
#include "base/quantities.h"
#include "capture/blocking_lab.h"
#include "formats/trace_file.h"
#include "model/random_workload.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

constexpr int passes = 3;

void record(std::vector<Workload> workloads, const std::filesystem::path& folder)
{
    // A change of environment costs a new worker.
    std::ranges::stable_sort(workloads, {}, [](const Workload& workload) {
        return std::pair{workload.knobs.launchBlocking, workload.knobs.maxConnections};
    });
    std::filesystem::create_directories(folder);
    BlockingLab lab;
    for (const Workload& workload : workloads) {
        const std::string name = std::filesystem::path{workload.origin}.stem().string();
        try {
            for (int pass = 1; pass <= passes; ++pass)
                saveTrace(*lab.measure({workload, Backend::Gpu}),
                          folder / fmt::format("{}.{}.sscope", name, pass));
        } catch (const GpuError& error) {
            fmt::print(stderr, "{}: {}\n", name, error.what());
        }
    }
}

} // namespace
} // namespace streamscope

int main(int count, char** values)
try {
    using namespace streamscope;
    const std::vector<std::string> words(values + 1, values + count);
    if (words.size() == 2 && words[0] == "record") {
        record(calibrationWorkloads(), words[1]);
    } else if (words.size() == 4 && words[0] == "record") {
        std::vector<Workload> workloads;
        for (auto seed = parseInteger(words[2], 0, 1'000'000); seed <= parseInteger(words[3], 0, 1'000'000);
             ++seed)
            workloads.push_back(randomWorkload(seed));
        record(workloads, words[1]);
    } else {
        throw InputError("usage: bench-accuracy record FOLDER [FIRST_SEED LAST_SEED]");
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}

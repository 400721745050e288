#pragma once

#include "lab/blocking_lab.h"
#include "protocol/doctor.h"
#include "trace/statistics.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

#include <gmock/gmock.h>

namespace streamscope::test {

class OnGpu : public testing::Test {
protected:
    void SetUp() override
    {
        static const Diagnosis diagnosis = diagnose();
        if (!diagnosis.canRunOnGpu())
            GTEST_SKIP() << diagnosis.obstacle();
    }

    static RunRequest requestFor(std::string_view workload, const std::vector<std::string>& settings = {})
    {
        return {.workload = withSettings(resolveWorkload(workload), settings), .backend = Backend::Gpu};
    }
    Statistics measure(std::string_view workload, const std::vector<std::string>& settings = {})
    {
        return statisticsOf(*lab.measure(requestFor(workload, settings)));
    }

    BlockingLab lab;
};

} // namespace streamscope::test

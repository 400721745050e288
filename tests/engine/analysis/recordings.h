#pragma once

#include "analysis/cause.h"
#include "formats/trace_file.h"
#include "workload/lessons.h"

#include <gmock/gmock.h>

namespace streamscope::test {

inline TracePtr recordingOf(const WorkloadFile& lesson, std::string_view variant)
{
    return openTrace(recordingPath(lesson.id, lesson.variant(variant).name));
}

inline void forEachRecording(const std::function<void(const TracePtr&)>& check)
{
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants) {
            SCOPED_TRACE(lesson.id + ":" + variant.name);
            check(recordingOf(lesson, variant.name));
        }
    }
}

/// For each lesson that shows a cause.
inline void forEachCause(const std::function<void(const WorkloadFile&, Cause)>& check)
{
    for (const WorkloadFile& lesson : lessons()) {
        SCOPED_TRACE(lesson.id);
        if (!lesson.cause.empty())
            check(lesson, parseEnum<Cause>(lesson.cause));
    }
}

} // namespace streamscope::test

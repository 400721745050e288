#pragma once

#include "explain/cause.h"
#include "formats/trace_file.h"
#include "workload/lessons.h"

#include <gmock/gmock.h>

namespace streamscope::test {

inline TracePtr lessonTraceOf(const WorkloadFile& lesson, std::string_view variant)
{
    return openTrace(lessonTracePath(lesson.id, lesson.variant(variant).name));
}

inline void forEachLessonTrace(const std::function<void(const TracePtr&)>& check)
{
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants) {
            SCOPED_TRACE(lesson.id + ":" + variant.name);
            check(lessonTraceOf(lesson, variant.name));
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

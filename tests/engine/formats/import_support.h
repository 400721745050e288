#pragma once

#include "formats/trace_file.h"
#include "trace/statistics.h"

#include "support/errors.h"
#include "support/import_samples.h"

#include <fmt/format.h>

namespace streamscope::test {

inline TracePtr readJson(std::string_view text, const LoadControl& control = {})
{
    return readTrace(text, "test.json", control);
}

/// `header` is further members, each followed by a comma.
inline std::string document(const std::vector<std::string>& events, std::string_view header = {})
{
    return fmt::format("{{{}\"traceEvents\": [\n{}\n]}}\n", header, fmt::join(events, ",\n"));
}

/// Events as PyTorch writes them. Times are microseconds.
inline std::string gpuEvent(std::string_view category, std::string_view name, int stream, auto start,
                            auto length, std::string_view arguments = {})
{
    return fmt::format(
        R"({{"ph": "X", "cat": "{0}", "name": "{1}", "pid": 0, "tid": {2}, "ts": {3}, "dur": {4}, )"
        R"("args": {{"device": 0, "stream": {2}{5}{6}}}}})",
        category, name, stream, start, length, arguments.empty() ? "" : ", ", arguments);
}

inline std::string kernelEvent(std::string_view name, int stream, auto start, auto length,
                               int correlation = 0)
{
    return gpuEvent("kernel", name, stream, start, length, fmt::format(R"("correlation": {})", correlation));
}

inline std::string hostEvent(std::string_view category, std::string_view name, auto start, auto length,
                             int correlation = 0, int process = 40)
{
    return fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": 41, "ts": {}, "dur": {}, )"
        R"("args": {{"correlation": {}}}}})",
        category, name, process, start, length, correlation);
}

/// The first span of that name. Throws where there is none.
inline SpanId named(const TracePtr& trace, std::string_view name)
{
    for (const SpanId id : trace->spanIds()) {
        if (trace->name(id) == name)
            return id;
    }
    throw Error(fmt::format("no span is named '{}'", name));
}

inline std::vector<std::string> namesIn(const TracePtr& trace)
{
    std::vector<std::string> names;
    for (const SpanId id : trace->spanIds())
        names.emplace_back(trace->name(id));
    return names;
}

} // namespace streamscope::test

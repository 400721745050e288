#pragma once

#include "base/child_process.h"
#include "base/descriptor.h"

namespace streamscope::test {

/// Runs a program to its end, and returns its standard output and error together.
inline std::string outputOf(const std::vector<std::string>& words)
{
    Channel pipe = makePipe();
    ChildProcess process{{.words = words, .streams = {0, pipe.writing.number(), pipe.writing.number()}}};
    pipe.writing.close();
    std::string output;
    for (std::string more = pipe.reading.read(); !more.empty(); more = pipe.reading.read())
        output += more;
    // The driver goes on clearing up after the output has closed, which would slow whatever is timed next.
    process.waitFor(std::chrono::minutes{1});
    return output;
}

inline bool hasPyTorch()
{
    return outputOf(
               {"sh", "-c",
                "python3 -c 'from importlib.util import find_spec; print(bool(find_spec(\"torch\")))'"}) ==
           "True\n";
}

} // namespace streamscope::test

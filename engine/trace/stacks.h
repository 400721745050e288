#pragma once

#include "base/enum_names.h"
#include "trace/catalog.h"

#include <optional>

// Where in the program a call was made, and where a Python thread was between its calls. The frames are lines
// of SpanDetail::arguments, which argumentsIn() passes over.
namespace streamscope {

struct SourceFrame {
    std::string file;
    int line = 0;
    std::string function;

    /// The form of SpanDetail::site: "step(), /path/train.py:35".
    std::string text() const;
    /// Of that form, or of PyTorch's "train.py(35): step". None where it names no line.
    static std::optional<SourceFrame> fromText(std::string_view site);

    friend bool operator==(const SourceFrame&, const SourceFrame&) = default;
};

/// "torch/nn/modules/module.py", for a file of an installed package or of PyTorch built from source. Empty
/// for others.
std::string_view pathInPackages(std::string_view file);

/// What Python or a library was doing on the user's behalf.
enum class HostActivity : std::uint8_t { Unknown, Printing, LoadingData, Compiling, CollectingGarbage };
constexpr auto namesOf(HostActivity)
{
    return nameList("unknown", "printing", "loading data", "compiling", "collecting garbage");
}

struct SourceStack {
    static constexpr std::size_t mostFrames = 16;

    /// The user's own, innermost first. Where all the code is a library's, those outside the framework.
    std::vector<SourceFrame> frames;
    HostActivity activity = HostActivity::Unknown;
    /// For a wait in Python, the compiled function that made it: "at::native::nonzero_cuda(),
    /// libtorch_cuda.so".
    std::string native;
    /// For a call that can wait, the line of a library that made it on behalf of the first frame.
    std::optional<SourceFrame> library;

    /// For SpanDetail::arguments.
    std::string text() const;
    static SourceStack fromText(std::string_view arguments);

    friend bool operator==(const SourceStack&, const SourceStack&) = default;
};

/// Of a call or a sample. One that has only a site has that as its one frame.
SourceStack stackOf(const Catalog& catalog, const SpanDetail& detail);

/// A stretch of a pause in which a thread was seen at one place. It is the profiler's own span, and so of the
/// kind that steps, tables and the graph leave out. Its name is its activity, or else its function.
constexpr bool isSample(const SpanDetail& detail)
{
    return detail.kind == SpanKind::Overhead && detail.site != StringId::Empty;
}

/// A thread's samples have a lane of their own, with this number. No two of them overlap.
constexpr std::int64_t sampleLaneNumber(std::int64_t thread)
{
    return -thread;
}

} // namespace streamscope

#include "formats/trace_file.h"

#include "base/files.h"
#include "formats/native/record_reader.h"
#include "formats/native/record_writer.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

TracePtr readNative(InputFile& file, std::string_view piece, const LoadControl& control)
{
    std::error_code noSize; // A pipe has none, and then shows no progress.
    const auto size = static_cast<double>(std::filesystem::file_size(file.path(), noSize));
    TracePtr trace;
    RecordReader reader{[&trace](TracePtr ended) {
        // Stray bytes after the end make an empty trace of their own.
        if (!trace || ended->spanCount() > 0)
            trace = std::move(ended);
    }};
    for (std::size_t done = 0; !piece.empty(); piece = file.read()) {
        reader.feed(piece);
        done += piece.size();
        control.reach(static_cast<double>(done) / size);
    }
    reader.finish();
    if (!trace || (trace->spanCount() == 0 && trace->outcome().ending == Ending::Cut))
        throw InputError("it is cut short or corrupt, and no span in it can be saved");
    return trace;
}

} // namespace

void LoadControl::reach(double fraction) const
{
    if (stop.stop_requested())
        throw Cancelled{};
    if (progress)
        progress(std::clamp(fraction, 0.0, 1.0));
}

TracePtr openTrace(const std::filesystem::path& path, const LoadControl& control)
{
    InputFile file{path};
    const std::string_view head = file.read();
    try {
        if (head.empty())
            throw InputError("it is empty");
        return readNative(file, head, control);
    } catch (const InputError& error) {
        throw InputError(fmt::format("cannot open {}: {}", path.string(), error.what()));
    }
}

void writeTrace(const Trace& trace, std::function<void(std::string_view)> output)
{
    RecordWriter writer{std::move(output)};
    writer.begin(trace.info());
    copyRecords(trace, writer);
    if (trace.evictedSpans() > 0)
        writer.lose("a live view keeps only the latest spans", trace.evictedSpans());
    Outcome outcome = trace.outcome();
    if (outcome.ending == Ending::Running)
        outcome.ending = Ending::Stopped;
    writer.end(outcome);
}

void saveTrace(const Trace& trace, const std::filesystem::path& path)
{
    OutputFile file{path};
    writeTrace(trace, [&file](std::string_view bytes) { file.write(bytes); });
    file.commit();
}

} // namespace streamscope

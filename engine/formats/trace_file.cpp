#include "formats/trace_file.h"

#include "base/files.h"
#include "formats/import/chrome_import.h"
#include "formats/import/chrome_scanner.h"
#include "formats/import/database_import.h"
#include "formats/import/foreign_formats.h"
#include "formats/import/trace_merge.h"
#include "formats/native/record_reader.h"
#include "formats/native/record_writer.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>

#include <cstdlib>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

/// A folder that only this user can read, for a database that must lie on the disk to be opened.
class TemporaryFolder {
public:
    TemporaryFolder()
    {
        std::error_code unset;
        const fs::path parent = fs::temp_directory_path(unset);
        std::string pattern = (unset ? "/tmp" : parent) / "streamscope-XXXXXX";
        if (::mkdtemp(pattern.data()) == nullptr)
            throw InputError(
                fmt::format("it must be unpacked into {}, which failed: {}", pattern, lastSystemError()));
        m_path = pattern;
    }
    ~TemporaryFolder()
    {
        std::error_code ignored;
        fs::remove_all(m_path, ignored);
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    fs::path operator/(std::string_view name) const { return m_path / name; }

private:
    fs::path m_path;
};

void forEachPiece(TraceInput& input, const std::function<void(std::string_view)>& take)
{
    std::string piece((kibibyte * 256).size(), '\0');
    while (const std::size_t count = input.read(piece))
        take({piece.data(), count});
}

TracePtr readNative(TraceInput& input)
{
    TracePtr trace;
    std::size_t passes = 0;
    RecordReader reader{[&](TracePtr ended) {
        // Stray bytes after the end make an empty trace of their own.
        passes += ended->spanCount() > 0 ? 1 : 0;
        if (!trace || ended->spanCount() > 0)
            trace = std::move(ended);
    }};
    forEachPiece(input, [&reader](std::string_view piece) { reader.feed(piece); });
    reader.finish();
    if (!trace || (trace->spanCount() == 0 && trace->outcome().ending == Ending::Cut))
        throw InputError("it is cut short or corrupt, and no span in it can be saved");
    if (passes <= 1)
        return trace;
    TraceBuilder last;
    last.setInfo(trace->info());
    copyRecords(*trace, last);
    last.warn(fmt::format("The file holds {} traces, one after the other. This is the last.", passes));
    last.end(trace->outcome());
    return std::move(last).finish();
}

/// A control that maps its progress into the part of `whole` from `from` to `to`.
LoadControl partOf(const LoadControl& whole, double from, double to)
{
    return {[&whole, from, to](double fraction) { whole.reach(from + fraction * (to - from)); }, whole.stop,
            whole.limits};
}

TracePtr readDatabase(TraceInput& input, const fs::path& path, std::string_view title, bool isReport)
{
    if (input.isPlainFile() && !isReport)
        return importDatabase(path, title, input.control());
    const TemporaryFolder folder;
    const fs::path database = folder / "trace.sqlite";
    fs::path report = path;
    if (!input.isPlainFile()) {
        report = folder / "unpacked.nsys-rep";
        OutputFile copy{isReport ? report : database};
        forEachPiece(input, [&copy](std::string_view piece) { copy.write(piece); });
        copy.commit();
    }
    if (isReport)
        exportNsightReport(report, path, database, input.control());
    // Unpacking has already reported the whole way.
    return importDatabase(database, title, partOf(input.control(), input.isPlainFile() ? 0 : 1, 1),
                          input.damage());
}

TracePtr readAnyFormat(TraceInput& input, const fs::path& path)
{
    using namespace std::string_view_literals;
    const std::string_view head = input.head();
    const std::string title = validUtf8(path.filename().string());
    if (head.empty())
        throw InputError(input.damage().empty()
                             ? "it is empty"
                             : "it is compressed, and cut short or corrupt from the start");
    if (head.starts_with(nativeMagic) || nativeMagic.starts_with(head))
        return readNative(input);
    if (head.starts_with("SQLite format 3\0"sv))
        return readDatabase(input, path, title, false);
    if (chrome::looksLikeJson(head))
        return importChromeTrace(input, title);
    if (isNsightReport(head, path))
        return readDatabase(input, path, title, true);
    if (const std::optional<std::string> advice = adviceOn(head, path))
        throw InputError(*advice);
    // Behind a program's log lines or a Markdown fence, which the reader steps over with a warning.
    if (contains(head, R"("traceEvents")") || contains(head, R"("ph":)"))
        return importChromeTrace(input, title);
    throw InputError("it is not a trace that Streamscope reads: .sscope, PyTorch, JAX or TensorFlow JSON, an "
                     "Nsight Systems report or export, or an nvprof database");
}

TracePtr readNamingFaults(const auto& source, const fs::path& path, const LoadControl& control)
{
    try {
        TraceInput input{source, control};
        TracePtr trace = readAnyFormat(input, path);
        control.reach(1);
        return trace;
    } catch (const InputError& error) {
        throw InputError(fmt::format("cannot open {}: {}", path.string(), error.what()));
    } catch (const std::bad_alloc&) {
        throw InputError(fmt::format("cannot open {}: there is not enough memory for it", path.string()));
    }
}

} // namespace

void LoadControl::reach(double fraction) const
{
    if (stop.stop_requested())
        throw Cancelled{};
    if (progress)
        progress(std::clamp(fraction, 0.0, 1.0));
}

TracePtr openTrace(const fs::path& path, const LoadControl& control)
{
    return readNamingFaults(path, path, control);
}

TracePtr readTrace(std::string_view bytes, const fs::path& name, const LoadControl& control)
{
    return readNamingFaults(bytes, name, control);
}

TracePtr openTraces(std::span<const fs::path> paths, const LoadControl& control)
{
    if (paths.empty())
        throw InputError("no trace file was named");
    std::vector<TracePtr> parts;
    const auto share = [&paths](std::size_t done) {
        return static_cast<double>(done) / static_cast<double>(paths.size());
    };
    for (const fs::path& path : paths)
        parts.push_back(openTrace(path, partOf(control, share(parts.size()), share(parts.size() + 1))));
    return parts.size() == 1 ? parts.front() : mergeTraces(std::move(parts));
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

void saveTrace(const Trace& trace, const fs::path& path)
{
    OutputFile file{path};
    writeTrace(trace, [&file](std::string_view bytes) { file.write(bytes); });
    file.commit();
}

} // namespace streamscope

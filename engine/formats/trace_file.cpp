#include "formats/trace_file.h"

#include "base/files.h"
#include "base/parallel.h"
#include "base/temporary_folder.h"
#include "formats/import/chrome_import.h"
#include "formats/import/chrome_scanner.h"
#include "formats/import/database_import.h"
#include "formats/import/foreign_formats.h"
#include "formats/import/nsight_report.h"
#include "formats/import/run_grouping.h"
#include "formats/import/trace_merge.h"
#include "formats/native/native_file.h"

#include <fmt/format.h>

#include <cstring>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

void forEachPiece(TraceInput& input, const std::function<void(std::string_view)>& take)
{
    std::string piece((kibibyte * 256).size(), '\0');
    while (const std::size_t count = input.read(piece))
        take({piece.data(), count});
}

TracePtr readNative(TraceInput& input)
{
    return readNativeFile([&input](std::span<char> piece) { return input.read(piece); }, input.storedSize());
}

/// A control that maps its progress into the part of `whole` from `from` to `to`.
LoadControl partOf(const LoadControl& whole, double from, double to)
{
    return {[&whole, from, to](double fraction) { whole.reach(from + fraction * (to - from)); }, whole.stop,
            whole.limits};
}

void unpack(TraceInput& input, const fs::path& copy)
{
    OutputFile file{copy};
    forEachPiece(input, [&file](std::string_view piece) { file.write(piece); });
    file.commit();
}

/// Reads a database that was made from `input`. Unpacking has already reported the whole way.
TracePtr importMadeFrom(const TraceInput& input, const fs::path& database, std::string_view title)
{
    return importDatabase(database, title, partOf(input.control(), input.isPlainFile() ? 0 : 1, 1),
                          input.damage());
}

TracePtr readDatabase(TraceInput& input, const fs::path& path, std::string_view title)
{
    if (input.isPlainFile())
        return importDatabase(path, title, input.control());
    const TemporaryFolder folder;
    const fs::path database = folder / "trace.sqlite";
    unpack(input, database);
    return importMadeFrom(input, database, title);
}

TracePtr readNsightReport(TraceInput& input, const fs::path& path, std::string_view title)
{
    const TemporaryFolder folder;
    const fs::path report = input.isPlainFile() ? path : folder / "unpacked.nsys-rep";
    const fs::path database = folder / "trace.sqlite";
    if (!input.isPlainFile())
        unpack(input, report);
    const double done = input.isPlainFile() ? 0 : 1;
    exportNsightReport(report, path, database, partOf(input.control(), done, done));
    return importMadeFrom(input, database, title);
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
    if (isNative(head, path))
        return readNative(input);
    if (head.starts_with("SQLite format 3\0"sv))
        return readDatabase(input, path, title);
    if (chrome::looksLikeJson(head)) {
        if (const std::optional<std::string> advice = adviceOnJson(head))
            throw InputError(*advice);
        return importChromeTrace(input, title);
    }
    if (isNsightReport(head, path))
        return readNsightReport(input, path, title);
    if (const std::optional<std::string> advice = adviceOn(head, path))
        throw InputError(*advice);
    // Behind a program's log lines or a Markdown fence, which the reader steps over with a warning.
    if (contains(head, R"("traceEvents")") || contains(head, R"("ph":)"))
        return importChromeTrace(input, title);
    if (mayBeNative(head, path))
        return readNative(input);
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

/// On all cores. Only the caller's thread reports progress.
std::vector<TraceFile> openEach(std::span<const fs::path> named, const LoadControl& control,
                                const std::function<void(const std::string&)>& failed)
{
    const std::vector<fs::path> paths = withFoldersListed(named);
    const auto share = [&paths](std::size_t done) {
        return static_cast<double>(done) / static_cast<double>(paths.size());
    };
    const std::thread::id caller = std::this_thread::get_id();
    std::vector<TraceFile> files(paths.size());
    std::vector<std::string> faults(paths.size());
    // Reporting progress may throw too, which the other threads must hear of.
    std::stop_source ending;
    const std::stop_callback onStop{control.stop, [&ending] { ending.request_stop(); }};
    const LoadControl silent{.stop = ending.get_token(), .limits = control.limits};
    forEachInParallel(paths.size(), [&](std::size_t index) {
        const bool reports = std::this_thread::get_id() == caller;
        try {
            files[index] = {
                paths[index],
                openTrace(paths[index], reports ? partOf(control, share(index), share(index + 1)) : silent)};
        } catch (const InputError& error) {
            faults[index] = error.what();
        } catch (const Cancelled&) {
            ending.request_stop();
            throw;
        }
    });
    control.reach(1);
    for (const std::string& fault : faults) {
        if (!fault.empty())
            failed(fault);
    }
    std::erase_if(files, [](const TraceFile& file) { return !file.trace; });
    return files;
}

bool isNamedAsTrace(const fs::path& path)
{
    constexpr auto endings = nameList(".sscope", ".json", ".sqlite", ".sqlite3", ".db", ".nsys-rep", ".qdrep",
                                      ".nvvp", ".nvprof", ".prof", ".sql");
    const fs::path plain = path.extension() == ".gz" ? path.stem() : path.filename();
    // Nsight Systems exports a report beside itself.
    std::error_code ignored;
    const bool isExported =
        plain.extension() == ".nsys-rep" && exists(fs::path{path}.replace_extension(".sqlite"), ignored);
    return !plain.string().starts_with('.') && !isExported &&
           std::ranges::count(endings, lowercase(plain.extension().string())) > 0;
}

OpenedRun merged(std::vector<TraceFile> files, const LoadControl& control)
{
    OpenedRun run;
    std::vector<TracePtr> parts;
    for (TraceFile& file : files) {
        run.paths.push_back(file.path);
        parts.push_back(std::move(file.trace));
    }
    run.trace = parts.size() == 1 ? parts.front() : mergeTraces(std::move(parts), control.stop);
    return run;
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

std::vector<fs::path> withFoldersListed(std::span<const fs::path> paths)
{
    std::vector<fs::path> files;
    for (const fs::path& path : paths) {
        std::vector<fs::path> inside;
        std::error_code error;
        for (fs::directory_iterator entry{path, error}; !error && entry != fs::directory_iterator{};
             entry.increment(error)) {
            if (std::error_code ignored; isNamedAsTrace(*entry) && !entry->is_directory(ignored))
                inside.push_back(*entry);
        }
        std::ranges::sort(inside, [](const fs::path& a, const fs::path& b) {
            return ::strverscmp(a.c_str(), b.c_str()) < 0;
        });
        if (inside.empty() || error)
            inside = {path};
        std::ranges::move(inside, std::back_inserter(files));
    }
    return files;
}

TracePtr openTraces(std::span<const fs::path> paths, const LoadControl& control)
{
    if (paths.empty())
        throw InputError("no trace file was named");
    std::vector<std::vector<TraceFile>> runs =
        groupIntoRuns(openEach(paths, control, [](const std::string& fault) { throw InputError(fault); }));
    if (runs.size() > 1) {
        const auto [first, second, reason] = separationOf(runs[0], runs[1]);
        throw InputError(fmt::format(
            "{0} and {1} are separate runs, not ranks of one job: {2}. To see what changed, run `streamscope "
            "compare {0} {1}`",
            shellWord(first), shellWord(second), reason));
    }
    return merged(std::move(runs.front()), control).trace;
}

std::vector<OpenedRun> openRuns(std::span<const fs::path> paths, const LoadControl& control,
                                const std::function<void(const std::string&)>& failed)
{
    std::vector<OpenedRun> runs;
    for (std::vector<TraceFile>& files : groupIntoRuns(openEach(paths, control, failed))) {
        control.reach(1);
        try {
            runs.push_back(merged(std::move(files), control));
        } catch (const InputError& error) {
            failed(error.what());
        }
    }
    return runs;
}

void writeTrace(const Trace& trace, std::function<void(std::string_view)> output)
{
    writeNativeFile(trace, std::move(output));
}

void saveTrace(const Trace& trace, const fs::path& path)
{
    OutputFile file{path};
    writeTrace(trace, [&file](std::string_view bytes) { file.write(bytes); });
    file.commit();
}

} // namespace streamscope

#include "formats/import/foreign_formats.h"

#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace streamscope {
namespace {

using namespace std::string_view_literals;
namespace fs = std::filesystem;

/// Whether any line begins with these two columns, however a spreadsheet has quoted and separated them.
bool hasHeading(std::string_view head, std::string_view first, std::string_view second)
{
    return std::ranges::any_of(split(head, '\n'), [=](std::string_view line) {
        std::string bare = lowercase(line);
        std::erase_if(bare, [](char c) { return contains("\"\t ,;\xEF\xBB\xBF", {&c, 1}); });
        return bare.starts_with(first) && std::string_view{bare}.substr(first.size()).starts_with(second);
    });
}

/// Its kernels, copies, scratch memory, calls, counters, agents or totals.
bool isRocprofTable(std::string_view head)
{
    constexpr auto headings =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"kind", "agent_id"},
                                                                      {"kind", "direction"},
                                                                      {"kind", "operation"},
                                                                      {"domain", "function"},
                                                                      {"correlation_id", "dispatch_id"},
                                                                      {"node_id", "logical_node_id"},
                                                                      {"name", "callstotaldurationns"}});
    return std::ranges::any_of(headings, [head](const auto& columns) {
        // `rocpd convert` puts a column before them.
        return hasHeading(head, columns.first, columns.second) ||
               hasHeading(head, fmt::format("guid{}", columns.first), columns.second);
    });
}

/// zip, bzip2, xz, 7-Zip or tar.
bool isArchive(std::string_view head)
{
    constexpr std::array magics{"PK\x03\x04"sv, "BZh"sv, "\3757zXZ"sv, "7z\xBC\xAF"sv};
    constexpr std::size_t tarMagicAt = 257;
    return std::ranges::any_of(magics, [head](std::string_view magic) { return head.starts_with(magic); }) ||
           head.substr(std::min(head.size(), tarMagicAt)).starts_with("ustar");
}

} // namespace

std::string shellWord(const fs::path& path)
{
    return quotedWord(path.string().starts_with('-') ? "./" + path.string() : path.string());
}

std::string rocprofAdvice(std::string_view sort)
{
    return fmt::format(
        "it is {} from AMD's rocprofv3 or rocprof, which Streamscope does not read; on AMD GPUs, "
        "record with `torch.profiler` and open its JSON",
        sort);
}

std::optional<std::string> adviceOnJson(std::string_view head)
{
    if (head.substr(std::min(head.find('"'), head.size())).starts_with(R"("rocprofiler-sdk-tool")"))
        return rocprofAdvice("JSON");
    return std::nullopt;
}

std::optional<std::string> adviceOn(std::string_view head, const fs::path& path)
{
    const std::string name = lowercase(path.filename().string());
    const std::string file = shellWord(path);
    if (isRocprofTable(head))
        return rocprofAdvice("a CSV table");
    if (name.ends_with("_results.otf2"))
        return rocprofAdvice("an OTF2 trace");
    // Perfetto's packets begin with the byte of a newline.
    if (name.ends_with("_results.pftrace") ||
        (head.starts_with('\n') && contains(head, "\0"sv) &&
         (contains(head, "rocprof") || contains(head, "kernel_dispatch"))))
        return rocprofAdvice("a Perfetto trace");
    if (hasHeading(head, "start(", "") && contains(lowercase(head), "duration ("))
        return "it is a CSV report from `nsys stats`, which lacks the calls and waits; run `nsys export "
               "--type sqlite REPORT.nsys-rep` and open the .sqlite file";
    if (hasHeading(head, "time(%)", "totaltime"))
        return "it is a CSV summary from `nsys stats`, which has no timeline; run `nsys export --type sqlite "
               "REPORT.nsys-rep` and open the .sqlite file";
    if (hasHeading(head, "start", "duration") || hasHeading(head, "type", "time(%)"))
        return "it is a CSV report from nvprof, which lacks the calls and waits; run `nvprof -o trace.nvvp "
               "PROGRAM` and open that database";
    if (hasHeading(head, "kind", "name") && contains(head, "start_ns"))
        return "it is a table that Streamscope exported for spreadsheets; to get a file that opens again, "
               "run `streamscope export TRACE -o trace.json`";
    if (contains(head.substr(0, 8), "<?xml") && contains(head, "<session"))
        return "it is a Visual Profiler session file, which holds settings and no trace; open the database "
               "that `nvprof -o trace.nvvp PROGRAM` writes";
    if (name.ends_with(".xplane.pb") || (head.starts_with('\n') && contains(head, "\x12") &&
                                         (contains(head, "/host:") || contains(head, "/device:"))))
        return fmt::format("it is an XPlane file (.xplane.pb) from TensorFlow or JAX; open the "
                           ".trace.json.gz beside it, or `pip install xprof` and run: python -c \"import "
                           "sys; from xprof.convert.raw_to_tool_data import xspace_to_tool_data as convert; "
                           "print(convert(sys.argv[1:], 'trace_viewer', {{}})[0])\" {} > trace.json",
                           file);
    if (name.ends_with(".pftrace") || name.ends_with(".perfetto-trace"))
        return fmt::format("it is a Perfetto trace; run `traceconv json {} trace.json` and open that", file);
    if (head.starts_with("NVR\0"sv) || name.ends_with(".ncu-rep"))
        return "it is an Nsight Compute report, which times kernels one at a time and has no timeline; "
               "record with `streamscope record` or `nsys profile`";
    if (name.ends_with(".qdstrm"))
        return fmt::format("it is an unfinished Nsight Systems capture; run `QdstrmImporter -i {}` and open "
                           "the .nsys-rep file",
                           file);
    if (head.starts_with("version https://git-lfs"))
        return "it is a Git LFS pointer and not the file itself; run `git lfs pull`";
    if (isArchive(head))
        return "it is an archive; unpack it and open the trace inside (only gzip and zstd are unpacked on "
               "the fly)";
    return std::nullopt;
}

} // namespace streamscope

#include "targets/targets.h"

#include "base/files.h"
#include "explain/analysis.h"
#include "formats/export/chrome_trace.h"
#include "formats/export/csv_table.h"
#include "formats/export/html_report.h"
#include "formats/native/chunks.h"
#include "formats/statistics_report.h"
#include "trace/labels.h"
#include "trace/slicing.h"
#include "trace/statistics.h"

#include "support/files.h"
#include "support/import_samples.h"
#include "support/random_trace.h"

#include <fmt/format.h>
#include <zstd.h>

namespace streamscope::fuzz {
namespace {

/// Lower than a user's, so that the fuzzer reaches them.
const LoadControl tightLimits{.limits = {.unpackedSize = mebibyte,
                                         .expansionAllowance = kibibyte * 64,
                                         .nesting = 16,
                                         .stringLength = kibibyte * 4,
                                         .valueLength = kibibyte * 32}};

std::string nativeBytes(const Trace& trace)
{
    std::string bytes;
    writeTrace(trace, [&bytes](std::string_view piece) { bytes += piece; });
    return bytes;
}

std::string exported(const Trace& trace, decltype(saveCsv)& save)
{
    static const test::ScratchFolder folder;
    save(trace, folder / "export", {});
    return readFile(folder / "export", gibibyte);
}

std::string headlineOf(const Trace& trace)
{
    const Statistics s = statisticsOf(trace);
    return fmt::format("{} kernels, {} copies, {} memsets, {} ns busy, {} ns of work", s.kernels, s.copies,
                       s.memsets, s.gpuBusy.count(), s.gpuWork.count());
}

/// A refusal is a fault here, because the trace has already opened.
void requireReadsBack(const Trace& trace, const std::string& saved)
try {
    if (trace.spanCount() > 0)
        require(headlineOf(*readTrace(saved, "saved")) == headlineOf(trace), headlineOf(trace));
} catch (const InputError& error) {
    require(false, error.what());
}

TracePtr readChecked(std::string_view input)
{
    TracePtr trace = readTrace(input, "input", tightLimits);
    const auto overlap = [&trace](SpanId a, SpanId b) { return trace->end(a) > trace->start(b); };
    std::size_t inRows = 0;
    for (const LaneId lane : displayOrder(trace->catalog())) {
        for (const Row& row : trace->rows(lane)) {
            inRows += row.size();
            require(std::ranges::adjacent_find(row, overlap) == row.end());
        }
    }
    require(inRows == trace->spanCount());
    return trace;
}

/// Whatever an importer makes is also a .sscope file, so what holds for those holds for it.
void readForeignFile(std::string_view input)
{
    const TracePtr trace = readChecked(input);
    requireReadsBack(*trace, nativeBytes(*trace));
}

void readChunks(std::string_view input)
{
    readChecked(input);
}

/// No mutation passes a checksum, so the records are packed afterwards. They can make any trace at all, so
/// this goes on to everything that a user would do with one.
void readRecords(std::string_view input)
{
    const TracePtr trace = readChecked(nativeHeader() + packChunk(input));
    const StepsPtr steps = findSteps(*trace);
    require(test::isStrictJson(statisticsJson(*trace, steps, Grouping::Range)));
    htmlReport(*trace, {});
    exported(*trace, saveCsv);
    launchedIn(*trace, trace->wall());
    explain(trace);
    explain(trace, steps);
    explainStartUp(*trace, steps);
    const std::string json = exported(*trace, saveChromeTrace);
    require(test::isStrictJson(json), json);
    requireReadsBack(*trace, json);
}

std::vector<std::string> jsonSeeds()
{
    const std::string pytorch = readFile(test::sourcePath("tests/fixtures/pytorch.json"), mebibyte);
    const std::string xla = readFile(test::sourcePath("tests/fixtures/xla.json"), mebibyte);
    std::string wide = "\xFF\xFE";
    for (const char c : xla)
        wide += {c, '\0'};
    std::string packed(ZSTD_compressBound(pytorch.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), pytorch.data(), pytorch.size(), 1));
    return {pytorch, xla, exported(*test::randomTrace(1, 4), saveChromeTrace), test::gzipped(pytorch),
            packed,  wide};
}

std::vector<std::string> databaseSeeds()
{
    constexpr std::size_t smallestPage = 512;
    return {test::databaseBytes("nsight.sql", {}, smallestPage),
            test::databaseBytes("nvprof.sql", {}, smallestPage)};
}

std::vector<std::string> nativeSeeds()
{
    return {nativeBytes(*test::randomTrace(1, 10)), nativeBytes(*test::randomTrace(2, 20)),
            nativeBytes(*readTrace(jsonSeeds().front(), "seed"))};
}

std::vector<std::string> recordSeeds()
{
    std::vector<std::string> seeds;
    for (const std::string& file : nativeSeeds()) {
        std::string& records = seeds.emplace_back();
        ChunkReader{[&records](std::string_view chunk) { records += chunk; }, [] {}}.feed(file);
    }
    return seeds;
}

} // namespace

std::vector<Target> traceTargets()
{
    return {{"json", readForeignFile, jsonSeeds},
            {"database", readForeignFile, databaseSeeds},
            {"chunks", readChunks, nativeSeeds},
            {"records", readRecords, recordSeeds}};
}

} // namespace streamscope::fuzz

#include "base/files.h"
#include "formats/native/record_reader.h"
#include "formats/native/wire.h"
#include "native_support.h"
#include "support/files.h"
#include "support/random_trace.h"
#include "support/trace_sketch.h"
#include "trace/statistics.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>

namespace streamscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Pieces = std::vector<std::string>;

/// Some names are used throughout, some from late on and some once.
TracePtr training(int launches)
{
    std::mt19937 random{1};
    TraceSketch sketch;
    sketch.builder.setInfo({.source = Source::Model, .title = "training"});
    for (int launch = 0; launch < launches; ++launch) {
        const std::int64_t now = std::int64_t{launch} * 50;
        const auto kernel = random() % (1 + launch / 40);
        sketch.launch(micros(now, now + 5), static_cast<int>(kernel % 7),
                      micros(now + 8, now + 9 + static_cast<int>(random() % 30)), SpanKind::Kernel,
                      fmt::format("void at::native::kernel<{}>(float*)", kernel));
        if (launch % 100 == 0)
            sketch.range(fmt::format("step {}", launch), micros(now, now + 1));
    }
    return sketch.trace();
}

std::string joined(const Pieces& pieces)
{
    return fmt::to_string(fmt::join(pieces, ""));
}

std::string recordsOf(const std::string& chunk)
{
    std::string records;
    ChunkReader{[&records](std::string_view read) { records = read; }, [] {}}.feed(nativeHeader() + chunk);
    return records;
}

std::uint64_t droppedFrom(const Trace& trace)
{
    std::uint64_t count = 0;
    for (const Loss& loss : trace.losses())
        count += loss.count;
    return count;
}

/// Cheaper than spanLines(), and on the trace's own clock.
using SpanKey = std::tuple<Time, Time, std::string_view, std::int64_t, Correlation>;

std::vector<SpanKey> keysOf(const Trace& trace)
{
    std::vector<SpanKey> keys;
    for (const SpanId id : trace.spanIds())
        keys.emplace_back(trace.start(id), trace.end(id), trace.name(id), trace.lane(id).number,
                          trace.correlation(id));
    return keys;
}

/// A file, and which of its trace's spans each piece holds.
struct Specimen {
    Specimen(TracePtr written, const std::string& file) : trace(std::move(written)), pieces(piecesOf(file))
    {
        const std::vector<SpanKey> keys = keysOf(*trace);
        auto next = keys.begin();
        for (const std::string& piece : pieces) {
            std::vector<SpanKey>& held = spans.emplace_back();
            wire::forEachRecord(recordsOf(piece), [&](wire::Tag tag, wire::Decoder&) {
                if (tag == wire::Tag::Span)
                    held.push_back(*next++);
            });
        }
    }

    /// The spans of the chunks that `bytes` still has.
    std::vector<SpanKey> survivorsIn(std::string_view bytes) const
    {
        std::vector<SpanKey> keys;
        std::size_t from = 0;
        for (std::size_t piece = 1; piece < pieces.size(); ++piece) {
            if (const std::size_t at = bytes.find(pieces[piece], from); at != std::string_view::npos) {
                keys.insert(keys.end(), spans[piece].begin(), spans[piece].end());
                from = at;
            }
        }
        return keys;
    }

    TracePtr trace;
    Pieces pieces;
    std::vector<std::vector<SpanKey>> spans;
};

Specimen saved()
{
    const TracePtr trace = training(6000);
    return {trace, savedBytes(*trace)};
}

Specimen streamed(Medium medium = Medium::File, bool isEnded = true)
{
    const TracePtr trace = training(3000);
    return {trace, streamedBytes(*trace, 30, medium, isEnded)};
}

/// Zeroes, scrambles or cuts out a stretch of up to `longest` bytes, which is often at an end of the file.
std::string holed(std::string bytes, std::mt19937& random, std::size_t longest)
{
    const std::size_t length = 1 + random() % (1 + (longest >> (random() % 12)));
    const std::size_t last = bytes.size() - length;
    const auto where = random() % 8;
    const std::size_t start = where == 0 ? 0 : where == 1 ? last : 12 + random() % (last - 12);
    const auto how = random() % 3;
    if (how == 0)
        return bytes.erase(start, length);
    for (char& byte : std::span{bytes}.subspan(start, length))
        byte = static_cast<char>(how == 1 ? 0 : byte ^ static_cast<char>(1 + random() % 255));
    return bytes;
}

TEST(DamagedSscope, AHoleAnywhereCostsItsOwnChunksAndIsCountedExactly)
{
    std::mt19937 random{1};
    for (const bool knowsItsLength : {true, false}) {
        const Specimen file = knowsItsLength ? saved() : streamed();
        const std::string whole = joined(file.pieces);
        for (int trial = 0; trial < 150; ++trial) {
            SCOPED_TRACE(trial);
            const std::string bytes = holed(whole, random, whole.size() * 2 / 3);
            const TracePtr trace = readSscope(bytes);
            const std::vector<SpanKey> survivors = file.survivorsIn(bytes);
            ASSERT_TRUE(keysOf(*trace) == survivors) << trace->spanCount() << " of " << survivors.size();
            EXPECT_EQ(trace->info(), file.trace->info());

            const bool hasEnd = contains(bytes, file.pieces.back());
            EXPECT_EQ(trace->outcome().ending, hasEnd ? Ending::Complete : Ending::Cut);
            EXPECT_EQ(caveatsOf(*trace).empty(), bytes == whole || bytes == whole.substr(12));
            const std::size_t missing = file.trace->spanCount() - survivors.size();
            if (missing > 0 && (hasEnd || knowsItsLength))
                EXPECT_EQ(droppedFrom(*trace), missing);
            else
                EXPECT_LE(droppedFrom(*trace), 1);
        }
    }
}

TEST(DamagedSscope, ABadByteInAnyChunkCostsThatChunkEvenIfTheWriterWasKilled)
{
    std::mt19937 random{2};
    for (const Specimen& file : {saved(), streamed(Medium::File, false)}) {
        for (std::size_t chunk = 1; chunk < file.pieces.size(); ++chunk) {
            SCOPED_TRACE(chunk);
            Pieces pieces = file.pieces;
            pieces[chunk][random() % (chunk % 2 == 0 ? 16 : pieces[chunk].size())] ^= 0x41;
            const std::string bytes = joined(pieces);
            const TracePtr trace = readSscope(bytes);
            ASSERT_TRUE(keysOf(*trace) == file.survivorsIn(bytes));
            EXPECT_EQ(trace->info(), file.trace->info());
            const bool isLast = chunk + 1 == pieces.size();
            EXPECT_EQ(droppedFrom(*trace), isLast ? 1 : std::max<std::size_t>(file.spans[chunk].size(), 1));
        }
    }
}

TEST(DamagedSscope, ManyHolesInAKilledRecordingInventNothingAndHideNothing)
{
    std::mt19937 random{3};
    const Specimen file = streamed(Medium::File, false);
    const std::vector<SpanKey> all = keysOf(*file.trace);
    std::size_t opened = 0;
    std::size_t survived = 0;
    for (int trial = 0; trial < 100; ++trial) {
        SCOPED_TRACE(trial);
        std::string bytes = joined(file.pieces);
        bytes.resize(bytes.size() - file.pieces.back().size());
        for (int hole = 0; hole < 4; ++hole)
            bytes = holed(bytes, random, bytes.size() / 4);
        const TracePtr trace = readSscope(bytes + file.pieces.back());
        auto next = all.begin();
        for (const SpanKey& key : keysOf(*trace)) {
            next =
                std::ranges::find(next, all.end(), std::get<0>(key), [](auto& k) { return std::get<0>(k); });
            ASSERT_TRUE(next != all.end() && (*next == key || std::get<2>(key).empty()));
        }
        EXPECT_GE(trace->spanCount() + droppedFrom(*trace), all.size());
        EXPECT_LE(trace->spanCount() + droppedFrom(*trace), all.size() + 4);
        opened += trace->spanCount();
        survived += file.survivorsIn(bytes + file.pieces.back()).size();
    }
    EXPECT_GT(opened, survived * 99 / 100);
}

TEST(DamagedSscope, ChunksThatWereCutOutCleanlyAreCounted)
{
    const Specimen file = saved();
    for (std::size_t chunk = 1; chunk + 1 < file.pieces.size(); ++chunk) {
        Pieces pieces = file.pieces;
        pieces[chunk].clear();
        const TracePtr trace = readSscope(joined(pieces));
        EXPECT_EQ(trace->spanCount(), file.trace->spanCount() - file.spans[chunk].size()) << chunk;
        EXPECT_EQ(droppedFrom(*trace), std::max<std::size_t>(file.spans[chunk].size(), 1)) << chunk;
    }
}

TEST(DamagedSscope, ChunksThatAreRepeatedOrSwappedReadOnceAndInOrder)
{
    std::mt19937 random{4};
    const Specimen file = saved();
    const std::size_t count = file.pieces.size();
    for (std::size_t trial = 0; trial < 4 * count; ++trial) {
        SCOPED_TRACE(trial);
        Pieces pieces = file.pieces;
        const std::size_t one = 1 + trial / 2 % (count - 1);
        const std::size_t other = 1 + (one + random() % (count - 2)) % (count - 1);
        if (trial % 2 == 0)
            std::swap(pieces[one], pieces[other]);
        else
            pieces[other] += pieces[one];
        const TracePtr trace = readSscope(joined(pieces));
        EXPECT_TRUE(keysOf(*trace) == keysOf(*file.trace));
        EXPECT_EQ(trace->outcome(), file.trace->outcome());
        EXPECT_THAT(caveatsOf(*trace), Contains(HasSubstr(trial % 2 == 0 ? "out of order" : "twice")));
        EXPECT_EQ(droppedFrom(*trace), 0);
    }
}

TEST(DamagedSscope, ABadHeaderCostsNothing)
{
    const TracePtr written = training(50);
    for (std::size_t at = 0; at < nativeHeader().size(); ++at) {
        std::string bytes = savedBytes(*written);
        bytes[at] = at == nativeMagic.size() ? '\0' : '\x7F';
        const TracePtr trace = readSscope(bytes);
        EXPECT_EQ(spanLines(*trace), spanLines(*written)) << at;
        EXPECT_THAT(caveatsOf(*trace), ElementsAre(HasSubstr("damaged"))) << at;
    }
}

TEST(DamagedSscope, ALostCountOfLossesStillCounts)
{
    TraceBuilder builder;
    copyRecords(*training(3000), builder);
    builder.lose("a buffer was full", 5000);
    const TracePtr written = std::move(builder).finish();
    Pieces pieces = piecesOf(savedBytes(*written));
    pieces[2].clear();
    const TracePtr trace = readSscope(joined(pieces));
    EXPECT_EQ(trace->spanCount() + droppedFrom(*trace), written->spanCount() + 5000);
}

TEST(DamagedSscope, AHoleBetweenTwoTracesDoesNotJoinThem)
{
    const Specimen last = saved();
    const std::string first = savedBytes(*randomTrace(1, 9000));
    const std::string rest = joined({last.pieces.begin() + 4, last.pieces.end()});
    const TracePtr trace = readSscope(first.substr(0, first.size() / 2) + rest);
    EXPECT_TRUE(keysOf(*trace) == last.survivorsIn(rest));
    EXPECT_EQ(trace->spanCount() + droppedFrom(*trace), last.trace->spanCount());
}

TEST(DamagedSscope, AFileThatWasCutBackCanBeClosed)
{
    Pieces pieces;
    std::vector<ChunkPlace> places;
    std::optional<RecordWriter> writer;
    writer.emplace([&](std::string_view piece) {
        pieces.emplace_back(piece);
        places.push_back(writer ? writer->nextPlace() : ChunkPlace{});
    });
    writer->setInfo({});
    copyRecords(*training(6000), *writer);
    pieces.resize(4);
    const std::size_t kept = readSscope(joined(pieces))->spanCount();
    const std::string closing = closingChunk(places[3], {"the disk was full", 7}, {Ending::Failed});
    EXPECT_THAT(caveatsOf(*readSscope(joined(pieces) + closing)),
                ElementsAre("7 records were dropped: the disk was full.", "The run failed."));
    pieces[3].clear();
    const TracePtr trace = readSscope(joined(pieces) + closing);
    EXPECT_EQ(trace->spanCount() + droppedFrom(*trace), kept + 7);
}

TEST(DamagedSscope, APipeCountsAGapAtOnceAndHoldsNothingBack)
{
    Specimen stream = streamed(Medium::Pipe, false);
    const std::size_t chunk = stream.pieces.size() - 3;
    stream.pieces[chunk].insert(20, "Connection to gpu closed.\n");
    RecordReader reader{[](const TracePtr&) {}};
    reader.feed(joined(stream.pieces));
    ASSERT_NE(reader.openTrace(), nullptr);
    const TracePtr trace = reader.openTrace()->snapshot();
    EXPECT_GE(droppedFrom(*trace), stream.spans[chunk].size());
    EXPECT_EQ(trace->spanCount() + droppedFrom(*trace), stream.trace->spanCount());
}

/// Each definition once, and no places.
Specimen firstVersion()
{
    const TracePtr trace = training(3000);
    Pieces pieces = piecesOf(streamedBytes(*trace, 400, Medium::Pipe));
    pieces[0] = nativeHeader();
    pieces[0][nativeMagic.size()] = 1;
    for (std::string& chunk : std::span{pieces}.subspan(1)) {
        const std::string records = recordsOf(chunk);
        chunk = packChunk(records.substr(2 + static_cast<std::size_t>(records[1])));
    }
    return {trace, joined(pieces)};
}

TEST(DamagedVersion1, ABadByteAnywhereCostsNoSpanAndIsCounted)
{
    const std::string whole = readFile(sourcePath("tests/fixtures/format-1.sscope"), mebibyte);
    const TracePtr written = readSscope(whole);
    std::mt19937 random{5};
    for (std::size_t at = 0; at < whole.size(); ++at) {
        std::string bytes = whole;
        bytes[at] = static_cast<char>(bytes[at] ^ (at == nativeMagic.size() ? 1 : 1 + random() % 255));
        const TracePtr trace = readSscope(bytes);
        EXPECT_TRUE(keysOf(*trace) == keysOf(*written) && trace->info() == written->info()) << at;
        EXPECT_EQ(droppedFrom(*trace), droppedFrom(*written) + 1) << at;
    }
}

TEST(DamagedVersion1, AHoleIsNeverCompleteWithNothingDropped)
{
    std::mt19937 random{6};
    const Specimen file = firstVersion();
    const std::string whole = joined(file.pieces);
    EXPECT_THAT(caveatsOf(*readSscope(whole)), IsEmpty());
    for (int trial = 0; trial < 200; ++trial) {
        const std::string bytes = holed(whole, random, whole.size() / 2);
        if (bytes == whole || bytes == whole.substr(12))
            continue;
        const TracePtr trace = readSscope(bytes);
        EXPECT_TRUE(droppedFrom(*trace) > 0 || trace->outcome().ending == Ending::Cut) << trial;
        EXPECT_GE(trace->spanCount() + droppedFrom(*trace), file.survivorsIn(bytes).size()) << trial;
    }
}

TEST(DamagedVersion1, ChunksThatAreMissingRepeatedOrSwappedAreCountedOrMadeGood)
{
    const Specimen file = firstVersion();
    for (std::size_t chunk = 1; chunk + 2 < file.pieces.size(); ++chunk) {
        SCOPED_TRACE(chunk);
        Pieces pieces = file.pieces;
        pieces[chunk + 1] += pieces[chunk + 1];
        const TracePtr repeated = readSscope(joined(pieces));
        EXPECT_EQ(repeated->spanCount(), file.trace->spanCount());
        EXPECT_EQ(droppedFrom(*repeated), 1);

        pieces = file.pieces;
        std::swap(pieces[chunk], pieces.back());
        const TracePtr swapped = readSscope(joined(pieces));
        EXPECT_GE(swapped->spanCount() + droppedFrom(*swapped), file.trace->spanCount());

        pieces = file.pieces;
        pieces[chunk].clear();
        EXPECT_GT(droppedFrom(*readSscope(joined(pieces))), 0);
    }
}

} // namespace
} // namespace streamscope::test

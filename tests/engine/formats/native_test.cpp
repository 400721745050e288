#include "base/files.h"
#include "formats/native/record_reader.h"
#include "formats/native/wire.h"
#include "formats/trace_file.h"
#include "native_support.h"
#include "trace/statistics.h"
#include "trace/trace_copy.h"

#include "support/errors.h"
#include "support/files.h"
#include "support/random_trace.h"
#include "support/trace_sketch.h"

#include <random>

namespace streamscope {
namespace {

using test::micros;
using test::refusedWith;
using test::spanLines;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

using test::readSscope;
using test::savedBytes;

/// A trace whose chunks are: its beginning, five of one span each, its names again, and its end.
struct ChunkedFile {
    static constexpr std::size_t spans = 5;

    ChunkedFile()
    {
        RecordWriter writer{[this](std::string_view piece) {
            bytes += piece;
            ends.push_back(bytes.size());
        }};
        writer.begin({.source = Source::Model});
        const LaneId lane = writer.catalog().stream(ProcessId{1}, DeviceId::First, 7);
        const DetailId detail = writer.catalog().intern({.name = writer.catalog().intern("k")});
        for (std::int64_t count = 0; count < std::int64_t{spans}; ++count) {
            writer.add(Span{micros(count * 10, count * 10 + 5), lane, detail});
            writer.flush();
        }
        writer.end({});
    }

    std::string bytes;
    std::vector<std::size_t> ends; ///< Of the header, then of each chunk.
};

TEST(NativeFormat, EveryRecordComesBackAsItWas)
{
    for (unsigned seed = 0; seed < 10; ++seed) {
        SCOPED_TRACE(seed);
        const TracePtr written = test::randomTrace(seed, seed == 0 ? 5000 : 100);
        const TracePtr back = readSscope(savedBytes(*written));
        EXPECT_EQ(spanLines(*back), spanLines(*written));
        EXPECT_EQ(back->info(), written->info());
        EXPECT_EQ(back->outcome(), written->outcome());
        EXPECT_EQ(caveatsOf(*back), caveatsOf(*written));
        EXPECT_TRUE(std::ranges::equal(back->memoryChanges(), written->memoryChanges()));
        EXPECT_TRUE(std::ranges::equal(back->poolStates(), written->poolStates()));
    }
}

TEST(NativeFormat, APipeMayDeliverItByteByByte)
{
    const TracePtr written = test::randomTrace(1, 50);
    std::vector<TracePtr> traces;
    std::vector<std::string> notices;
    RecordReader reader{[&](TracePtr trace) { traces.push_back(std::move(trace)); },
                        [&](const Notice& notice) { notices.push_back(notice.text); }};
    RecordWriter writer{[&reader](std::string_view piece) {
        for (const char& byte : piece)
            reader.feed({&byte, 1});
    }};
    for (int pass = 0; pass < 2; ++pass) {
        writer.begin(written->info());
        copyRecords(*written, writer);
        writer.end(written->outcome());
    }
    writer.notify({NoticeKind::Failure, 1, "out of memory"});
    ASSERT_EQ(traces.size(), 2);
    EXPECT_EQ(spanLines(*traces.back()), spanLines(*written));
    EXPECT_THAT(notices, ElementsAre("out of memory"));
}

TEST(NativeFormat, AFileCutAtAnyByteOpensUpToItsLastWholeChunk)
{
    const ChunkedFile file;
    for (std::size_t size = 1; size < file.bytes.size(); ++size) {
        SCOPED_TRACE(size);
        const std::string_view cut = std::string_view{file.bytes}.substr(0, size);
        const auto wholePieces =
            std::ranges::count_if(file.ends, [size](std::size_t end) { return end <= size; });
        if (wholePieces <= 2) {
            EXPECT_THAT([cut] { readSscope(cut); }, refusedWith("cut short"));
            continue;
        }
        const TracePtr trace = readSscope(cut);
        EXPECT_EQ(trace->spanCount(), std::min<std::size_t>(wholePieces - 2, ChunkedFile::spans));
        EXPECT_EQ(statisticsOf(*trace).dropped, std::ranges::binary_search(file.ends, size) ? 0 : 1);
        EXPECT_THAT(caveatsOf(*trace), Contains(HasSubstr("cut short")));
    }
}

TEST(NativeFormat, ACorruptByteCostsItsChunkAndNeverPassesInSilence)
{
    const ChunkedFile file;
    for (std::size_t at = file.ends.front(); at < file.bytes.size(); ++at) {
        SCOPED_TRACE(at);
        std::string bytes = file.bytes;
        bytes[at] = static_cast<char>(bytes[at] ^ 0x10);
        const auto chunk = std::ranges::upper_bound(file.ends, at) - file.ends.begin();
        const TracePtr trace = readSscope(bytes);
        const bool heldASpan = chunk >= 2 && chunk < std::ssize(file.ends) - 2;
        EXPECT_EQ(trace->spanCount(), ChunkedFile::spans - (heldASpan ? 1 : 0));
        EXPECT_EQ(statisticsOf(*trace).dropped, 1);
        EXPECT_EQ(trace->info().source, Source::Model);
    }
}

TEST(NativeFormat, ANewerVersionIsRefusedByName)
{
    std::string bytes = ChunkedFile{}.bytes;
    bytes[nativeMagic.size()] = 3;
    EXPECT_THAT([&] { readSscope(bytes); }, refusedWith("format version 3", "newer Streamscope"));
}

TEST(NativeFormat, UnknownRecordsAreCountedAndUnknownFieldsIgnored)
{
    std::string loss;
    wire::Encoder{loss}(Loss{"a reason", 2}, std::string{"a later field"});
    std::string records;
    wire::Encoder{records}(wire::Tag::Loss, loss, std::uint8_t{200}, std::string{"a later record"});
    ChunkedFile file;
    file.bytes.insert(file.ends.at(2), packChunk(records));
    EXPECT_THAT(caveatsOf(*readSscope(file.bytes)),
                ElementsAre("2 records were dropped: a reason.",
                            "1 record was dropped: a newer Streamscope wrote them."));
}

TEST(NativeFormat, OfSeveralTracesInAFileTheLastOpensWithAWarning)
{
    const std::string last = savedBytes(*test::randomTrace(1, 20));
    const TracePtr trace = readSscope(ChunkedFile{}.bytes + last.substr(nativeHeader().size()));
    EXPECT_EQ(spanLines(*trace), spanLines(*readSscope(last)));
    EXPECT_THAT(caveatsOf(*trace), Contains(HasSubstr("holds 2 traces")));
}

TEST(NativeFormat, AFileThatUnpacksWithoutEndIsRefused)
{
    std::string record;
    wire::Encoder{record}(wire::Tag::Now, std::string((mebibyte * 15).size(), '\0'));
    const std::string chunk = packChunk(record);
    EXPECT_THAT([&] { readSscope(nativeHeader() + chunk + chunk + chunk); },
                refusedWith("1024 times its size"));
}

TEST(NativeFormat, ALaunchTakesUnder21Bytes)
{
    constexpr std::uint32_t launches = 20'000;
    std::size_t size = 0;
    RecordWriter writer{[&size](std::string_view piece) { size += piece.size(); }};
    writer.begin({});
    CatalogBuilder& catalog = writer.catalog();
    const DetailId call =
        catalog.intern({.kind = SpanKind::Call, .name = catalog.intern("cudaLaunchKernel")});
    // Less regular than a real program: any of 300 kernels on any of 32 streams, up to a millisecond late.
    std::mt19937 random{1};
    const auto upTo = [&random](std::uint32_t most) { return static_cast<std::uint32_t>(random() % most); };
    Time now = monotonicNow();
    for (std::uint32_t launch = 1; launch <= launches; ++launch) {
        now += Duration{20'000 + upTo(20'000)};
        const Time start = now + Duration{upTo(1'000'000)};
        const Correlation correlation{launch * 12 + upTo(12)};
        writer.add(Span{{now, now + Duration{upTo(20'000)}}, catalog.thread({}, 1), call, correlation});
        writer.add(Span{{start, start + Duration{upTo(1'000'000)}},
                        catalog.stream({}, {}, upTo(32)),
                        catalog.intern({.name = catalog.intern(fmt::format("kernel {}", upTo(300)))}),
                        correlation});
    }
    writer.end({});
    RecordProperty("bytes_a_launch", fmt::format("{:.1f}", static_cast<double>(size) / launches));
    EXPECT_LT(size, launches * 21);
}

TEST(NativeFormat, TheFirstVersionStillOpens)
{
    const TracePtr trace = openTrace(test::sourcePath("tests/fixtures/format-1.sscope"));
    const TracePtr written = test::randomTrace(1, 40);
    EXPECT_EQ(spanLines(*trace), spanLines(*written));
    EXPECT_EQ(trace->info(), written->info());
}

TEST(NativeFormat, TheSecondVersionStillOpensAndOutlastsItsFirstChunks)
{
    std::string bytes = readFile(test::sourcePath("tests/fixtures/format-2.sscope"), mebibyte);
    const TracePtr written = test::randomTrace(2, 120);
    EXPECT_EQ(spanLines(*readSscope(bytes)), spanLines(*written));
    EXPECT_EQ(caveatsOf(*readSscope(bytes)), caveatsOf(*written));

    const std::vector<std::string> pieces = test::piecesOf(bytes);
    bytes.erase(0, pieces[0].size() + pieces[1].size() + pieces[2].size());
    const TracePtr damaged = readSscope(bytes);
    EXPECT_EQ(damaged->spanCount(), 100);
    EXPECT_EQ(damaged->info(), written->info());
}

TEST(NativeFormat, APipeCarriesEachNameOnce)
{
    const TracePtr trace = test::randomTrace(1, 500);
    std::string records;
    ChunkReader{[&records](std::string_view chunk) { records += chunk; }, [] {}}.feed(
        test::streamedBytes(*trace, 10, Medium::Pipe));
    EXPECT_NE(records.find("cudaFree"), std::string::npos);
    EXPECT_EQ(records.find("cudaFree"), records.rfind("cudaFree"));
}

TEST(NativeFormat, AFullDiskIsReported)
{
    EXPECT_THAT([] { saveTrace(*test::randomTrace(1, 10), "/dev/full"); },
                refusedWith("/dev/full", "No space left"));
}

} // namespace
} // namespace streamscope

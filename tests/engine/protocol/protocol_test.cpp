#include "formats/trace_file.h"
#include "protocol/block_map.h"
#include "protocol/program_title.h"
#include "protocol/record_protocol.h"
#include "protocol/worker_protocol.h"
#include "record/client/trace_journal.h"
#include "trace/statistics.h"
#include "workload/lessons.h"

#include "support/errors.h"
#include "support/files.h"

#include <sys/resource.h>

#include <csignal>
#include <random>

namespace streamscope {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

std::vector<std::string> awkwardWords(std::mt19937& random)
{
    constexpr std::string_view letters = "ab \t\n'\"\\$`*;=~é";
    std::vector<std::string> words(1 + random() % 4);
    for (std::string& word : words)
        std::generate_n(std::back_inserter(word), random() % 6,
                        [&] { return letters[random() % letters.size()]; });
    return words;
}

TEST(CommandLines, SplitAsAShellDoesWithoutExpanding)
{
    EXPECT_THAT(splitCommand(R"( ssh  -o "A b" 'c"d' e\ f "" $HOME)"),
                ElementsAre("ssh", "-o", "A b", "c\"d", "e f", "", "$HOME"));
    EXPECT_THAT(splitCommand("~ * `id` $(id) a;b|c >d e#f\r\n"),
                ElementsAre("~", "*", "`id`", "$(id)", "a;b|c", ">d", "e#f"));
    EXPECT_THAT(splitCommand(" "), ElementsAre());
    EXPECT_THAT([] { splitCommand("ssh 'host"); }, test::refusedWith("left open"));
    EXPECT_THAT([] { parseVariable("A B=1"); }, test::refusedWith("NAME=VALUE"));
    std::mt19937 random{1};
    for (int trial = 0; trial < 500; ++trial) {
        const std::vector<std::string> words = awkwardWords(random);
        ASSERT_EQ(splitCommand(joinCommand(words)), words);
    }
}

TEST(HelperCommands, SurviveAnyBytesInAnyPieces)
{
    std::mt19937 random{2};
    std::vector<Command> sent;
    std::string bytes;
    for (int count = 0; count < 200; ++count)
        bytes += sent.emplace_back(Command{"verb", awkwardWords(random)}).encoded();
    CommandReader reader;
    std::vector<Command> received;
    for (std::size_t at = 0, length = 0; at < bytes.size(); at += length) {
        reader.feed(bytes.substr(at, length = 1 + random() % 9));
        while (const auto command = reader.next())
            received.push_back(*command);
    }
    EXPECT_TRUE(received == sent);
}

TEST(HelperCommands, CarryAWholeOrder)
{
    const Order order =
        Order::fromCommand(Order{7, resolveWorkload("callback-thread"), true, false, true}.command());
    EXPECT_TRUE(order.workload == resolveWorkload("callback-thread"));
    EXPECT_TRUE(order.id == 7 && order.watched && !order.repeat && order.mapsBlocks);

    const RecordOptions options{
        true, true, CallbackTiming::Off, GraphDetail::Whole, "/a b", 1s, 2ms, "x; y", {Swap::NoWait}, true};
    const RecorderBrief brief{options, "socket", timeAt(5)};
    const RecorderBrief read = RecorderBrief::fromText(brief.text());
    EXPECT_TRUE(read.options == brief.options && read.socket == brief.socket && read.origin == brief.origin);
    EXPECT_THROW(RecorderBrief::fromText("record 1;"), InputError);
}

TEST(BlockMaps, TravelAsATrace)
{
    const BlockMap map{{{{timeAt(0), timeAt(9)}, 131, 0, 0},
                        {{timeAt(2), timeAt(5)}, 0, 1, 1},
                        {{timeAt(3), timeAt(4)}, 1, 0, 1}},
                       {{"slow", {{2, 1, 1}}}, {"fast"}},
                       12};
    TraceBuilder builder;
    writeBlockMap(map, builder);
    const BlockMap read = blockMapOf(*builder.snapshot());
    EXPECT_TRUE(read.blocks == map.blocks && read.kernels == map.kernels);
    EXPECT_EQ(read.leftOut, 12U);
    EXPECT_TRUE(blockMapOf(*openTrace(resolveTracePath("sandbox"))).blocks.empty());
}

void addKernels(TraceSink& sink, int count)
{
    std::mt19937 random{3};
    const LaneId lane = sink.catalog().stream({}, {}, 1);
    const DetailId detail = sink.catalog().intern(SpanDetail{.name = sink.catalog().intern("k")});
    for (Time time; count > 0; --count, time += Duration{1 + random() % 100'000})
        sink.add(Span{{time, time + 1ns}, lane, detail});
}

TEST(Journal, OpensWhileItIsBeingWritten)
{
    const test::ScratchFolder folder;
    TraceJournal journal{folder / "t", [](std::string_view) {}};
    journal.setInfo({.title = "running"});
    addKernels(journal, 3);
    journal.flush();
    const TracePtr trace = openTrace(folder / "t");
    EXPECT_EQ(trace->spanCount(), 3U);
    EXPECT_EQ(trace->info().source, Source::Gpu);
    EXPECT_EQ(trace->outcome().ending, Ending::Cut);
}

TEST(Journal, OnAFullDiskSaysExactlyWhatWasLost)
{
    constexpr int kernels = 50'000;
    const test::ScratchFolder folder;
    TraceJournal journal{folder / "t", [](std::string_view) {}};
    rlimit earlier{};
    getrlimit(RLIMIT_FSIZE, &earlier);
    const rlimit small{40'000, earlier.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    addKernels(journal, kernels);
    journal.end({});
    setrlimit(RLIMIT_FSIZE, &earlier);

    const TracePtr trace = openTrace(folder / "t");
    const std::uint64_t dropped = statisticsOf(*trace).dropped;
    EXPECT_GT(trace->spanCount(), 0U);
    EXPECT_EQ(trace->spanCount() + dropped, kernels);
    EXPECT_THAT(trace->warnings(), testing::IsEmpty()) << "no damaged chunk is left";
    EXPECT_THAT(journal.fault(), testing::HasSubstr(counted(dropped, "record was", "records were")));
    EXPECT_EQ(journal.gpuOperations(), trace->spanCount());
}

TEST(ProgramTitle, NamesTheProgramAndItsScriptAndNothingElse)
{
    const test::ScratchFolder folder;
    folder.write("train.py", "");
    folder.write("private.py", "");
    for (const auto& [command, title] : std::initializer_list<std::pair<const char*, const char*>>{
             {"/home/someone/bin/solve --token=sesame 42", "solve"},
             {"./solve --config private.py", "solve"},
             {"./train.py --shell bash private.py", "train.py"},
             {"python3.12 -u ./train.py --config private.py", "python3.12 train.py"},
             {"python --key sesame.py", "python"},
             {"python -c 'login(1)' private.py", "python"},
             {"python -m vllm.server --api-key sesame private.py", "python -m vllm.server"},
             {"env TOKEN=sesame.py timeout 60 python train.py", "env train.py"},
             {"torchrun --rdzv-id sesame --standalone train.py -m sesame", "torchrun train.py"},
             {"sh -c 'TOKEN=sesame python train.py'", "sh"}})
        EXPECT_EQ(titleOf(splitCommand(command), folder.path()), title) << command;
}

} // namespace
} // namespace streamscope

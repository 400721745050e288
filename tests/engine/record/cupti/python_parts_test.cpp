// What of reading Python needs no interpreter. programs/python_test.cpp has the rest.
#include "record/python/code_origin.h"
#include "record/python/line_table.h"
#include "record/python/stack_reader.h"

#include <gmock/gmock.h>

#include <random>

namespace streamscope {
namespace {

TEST(CodeOrigin, GoesByTheFile)
{
    using enum CodeOrigin;
    for (const auto& [file, origin] : std::initializer_list<std::pair<const char*, CodeOrigin>>{
             {"/home/a/torch/train.py", User},
             {"/home/a/bin/train.py", User},
             {"/home/a/lib/python3.tips/x.py", User},
             {"/tmp/ipykernel_7/123.py", User},
             {"<stdin>", User},
             {"/e/lib/python3.12/site-packages/vllm/engine.py", Library},
             {"/usr/lib/python3/dist-packages/torchvision/ops.py", Library},
             {"<string>", Command},
             {"/e/lib/python3.12/site-packages/torch/nn/module.py", Framework},
             {"/opt/pytorch/pytorch/torch/nn/module.py", Framework},
             {"/tmp/torchinductor_a/xy/cxy.py", Framework},
             {"/usr/lib64/python3.9/runpy.py", Python},
             {"/e/bin/vllm", Python},
             {"<frozen importlib._bootstrap>", Hidden},
             {"<eval_with_key>.3", Hidden}})
        EXPECT_EQ(roleOf(file, "<module>").origin, origin) << file;
}

TEST(LineTable, AnyBytesGiveALine)
{
    std::mt19937 dice{1};
    for (int round = 0; round < 3000; ++round) {
        std::string table(dice() % 40, '\0');
        std::ranges::generate(table, [&] { return static_cast<char>(dice()); });
        EXPECT_GE(lineAt(9 + round % 3, table, static_cast<int>(dice()), static_cast<int>(dice() % 600) - 2),
                  1);
    }
}

TEST(StackTable, KeepsOnlyTheSiteOnceHalfFullAndThenNothingNew)
{
    StackTable table{kibibyte * 64};
    const StackTable::Frame caller = table.intern(SourceFrame{"/a.py", 1, "main"});
    const auto stackAt = [&](int line) {
        return table.intern(StackTable::Key{{table.intern(SourceFrame{"/a.py", line, "f"}), caller}});
    };
    const PythonStack* first = stackAt(2);
    std::vector<std::size_t> depths;
    for (int line = 2; line < 1000; ++line) {
        const PythonStack* stack = stackAt(line);
        const std::size_t depth =
            stack == nullptr ? 0 : SourceStack::fromText(stack->arguments).frames.size();
        if (depths.empty() || depths.back() != depth)
            depths.push_back(depth);
    }
    EXPECT_THAT(depths, testing::ElementsAre(2, 1, 0));
    EXPECT_TRUE(table.hasOverflowed());
    EXPECT_EQ(stackAt(2), first);
}

TEST(StackReader, AnotherThreadsStateMayHoldAnything)
{
    std::mt19937_64 dice{1};
    std::vector<Address> memory(256);
    const auto anywhere = [&] { return reinterpret_cast<Address>(&memory[dice() % 200]); };
    const pthread_t thread = anywhere();
    for (const PythonLayout& layout : pythonLayouts) {
        // Types that nothing has, so that whatever is walked is no stack.
        const Interpreter python{layout, 1, 1, 1, nullptr, [] { return 0; }};
        StackTable table{mebibyte};
        StackReader reader{python, table};
        for (int round = 0; round < 20; ++round) {
            std::ranges::generate(memory, [&] { return dice() % 32 == 0 ? dice() : anywhere(); });
            memory[layout.threadId / sizeof(Address)] = thread;
            EXPECT_EQ(reader.readOther(reinterpret_cast<Address>(memory.data()), thread).stack, nullptr);
        }
        EXPECT_EQ(reader.readOther(8, thread).stack, nullptr);
    }
}

} // namespace
} // namespace streamscope

#include "base/descriptor.h"
#include "base/enum_names.h"
#include "base/files.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "base/utf16.h"

#include "support/errors.h"
#include "support/files.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace streamscope {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using test::refusedWith;
using testing::ElementsAre;

TEST(Text, NamesMatchAsPeopleTypeThem)
{
    EXPECT_TRUE(sameName(" Buffer Size ", "buffer_size"));
    EXPECT_TRUE(sameName("non-blocking", "NON_BLOCKING"));
    EXPECT_FALSE(sameName("buffersize", "buffer_size"));
    EXPECT_EQ(trimmed(" \t\r\n"), "");
    EXPECT_THAT(split(",a,,b", ','), ElementsAre("", "a", "", "b"));
}

TEST(Text, AnUnknownNameGetsTheNearestOrTheList)
{
    constexpr auto knobs = nameList("streams", "iterations");
    EXPECT_EQ(unknownName("knob", "strems", knobs), "unknown knob 'strems'; did you mean 'streams'?");
    EXPECT_EQ(unknownName("knob", "iter", knobs), "unknown knob 'iter'; did you mean 'iterations'?");
    EXPECT_EQ(unknownName("knob", "colour", knobs), "unknown knob 'colour'; choose from streams, iterations");
    EXPECT_EQ(unknownName("range", "x", {}), "unknown range 'x'; there are none");
}

TEST(Text, CountsTakeTheirPlural)
{
    EXPECT_EQ(counted(0, "kernel"), "0 kernels");
    EXPECT_EQ(counted(1, "copy", "copies"), "1 copy");
    EXPECT_EQ(counted(2, "copy", "copies"), "2 copies");
}

TEST(Text, WhatIsNotUtf8IsReplacedByteForByte)
{
    EXPECT_EQ(validUtf8("µs 核 😀"), "µs 核 😀");
    EXPECT_EQ(validUtf8("a\xFF"), "a\uFFFD");
    EXPECT_EQ(validUtf8("\xE6\xA0"), "\uFFFD\uFFFD") << "cut short";
    EXPECT_EQ(validUtf8("\xC0\xBC"), "\uFFFD\uFFFD") << "an overlong '<'";
    EXPECT_EQ(validUtf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD") << "a surrogate";
}

TEST(Text, NoControlCharacterReachesATerminal)
{
    EXPECT_EQ(terminalSafe("\x1B[2J\u009B2J\x7Fµ\u00A0核"), " [2J 2J µ\u00A0核");
}

TEST(Utf16, HalfASurrogatePairCostsOnlyItself)
{
    const auto decoded = [](std::string_view wide) {
        std::string text(16, '\0');
        std::span<char> room = text;
        Utf16Decoder{"\xFE\xFF"}.decode(wide, room);
        return validUtf8(text.substr(0, text.size() - room.size()));
    };
    EXPECT_EQ(decoded("\xD8\x3D\xDE\x00"sv), "😀");
    EXPECT_EQ(decoded("\xD8\x3D\0x"sv), "\uFFFDx");
    EXPECT_EQ(decoded("\xDE\x00\0x"sv), "\uFFFDx");
}

TEST(Files, ReadingNamesTheFileAndTheCause)
{
    const test::ScratchFolder folder;
    EXPECT_THAT([&] { readFile(folder / "absent", mebibyte); }, refusedWith("absent", "No such file"));
    EXPECT_THAT([&] { readFile(folder.path(), mebibyte); }, refusedWith("Is a directory"));
    EXPECT_THAT([] { readFile("/dev/zero", mebibyte); }, refusedWith("/dev/zero", "larger than 1 MiB"));
    EXPECT_EQ(readFile(folder.write("four", "1234"), Bytes{4}), "1234");
}

TEST(Files, AnAbandonedWriteLeavesTheEarlierFileAndNoOther)
{
    const test::ScratchFolder folder;
    const fs::path path = folder.write("out", "earlier");
    OutputFile{path}.write("later");
    EXPECT_EQ(readFile(path, mebibyte), "earlier");
    EXPECT_EQ(std::distance(fs::directory_iterator{folder.path()}, fs::directory_iterator{}), 1);
}

/// Runs `work` in a process of its own, which it must kill. Returns what that wrote to standard output, once
/// it and all that it started have ended.
std::string outputOfKilled(const std::function<void()>& work)
{
    Channel output = makePipe();
    const pid_t child = ::fork();
    if (child == 0) {
        ::dup2(output.writing.number(), STDOUT_FILENO);
        ::setpgid(0, 0);
        [&work]() noexcept { work(); }(); // An exception must not go on to run the other tests.
        ::_exit(0);
    }
    output.writing.close();
    std::string text;
    for (std::string piece = output.reading.read(); !piece.empty(); piece = output.reading.read())
        text += piece;
    int status = 0;
    ::waitpid(child, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status));
    return text;
}

TEST(Files, AKilledWriterLeavesNoDraft)
{
    const test::ScratchFolder folder;
    if (!Descriptor{::open(folder.path().c_str(), O_TMPFILE | O_WRONLY, S_IRUSR)})
        GTEST_SKIP() << "this file system has no unnamed files";
    outputOfKilled([&folder] {
        OutputFile file{folder / "out"};
        file.write("half");
        std::raise(SIGKILL);
    });
    EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(TemporaryFolder, GoesWithItsOwner)
{
    fs::path path;
    {
        const TemporaryFolder folder;
        path = folder.path();
        writeFile(folder / "file", "content");
        EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
    }
    EXPECT_FALSE(fs::exists(path));
}

TEST(TemporaryFolder, OfAKilledProcessGoesWhenTheNextIsMade)
{
    const TemporaryFolder inUse;
    writeFile(inUse / "file", "content");
    const fs::path abandoned = inUse.path().string() + "-killed";
    fs::copy(inUse.path(), abandoned);
    const TemporaryFolder next;
    EXPECT_FALSE(fs::exists(abandoned));
    EXPECT_TRUE(fs::exists(inUse / "file"));
}

TEST(Files, ReplacingKeepsLinksAndPermissions)
{
    const test::ScratchFolder folder;
    const fs::path real = folder.write("real", "earlier");
    const fs::perms ownerOnly = fs::perms::owner_read | fs::perms::owner_write;
    fs::permissions(real, ownerOnly);
    fs::create_symlink(real, folder / "link");
    writeFile(folder / "link", "later");
    EXPECT_TRUE(fs::is_symlink(folder / "link"));
    EXPECT_EQ(readFile(real, mebibyte), "later");
    EXPECT_EQ(fs::status(real).permissions(), ownerOnly);
}

TEST(Files, WritingNamesTheFileAndTheCause)
{
    const test::ScratchFolder folder;
    EXPECT_THAT([] { writeFile("/dev/full", "x"); }, refusedWith("/dev/full", "No space left"));
    EXPECT_THAT([&] { writeFile(folder / "absent/out", "x"); }, refusedWith("absent/out", "No such file"));
    EXPECT_THAT([&] { writeFile(folder.path(), "x"); }, refusedWith("Is a directory"));
}

} // namespace
} // namespace streamscope

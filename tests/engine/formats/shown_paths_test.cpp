#include "formats/shown_paths.h"

#include "base/installation.h"

#include <gtest/gtest.h>

namespace streamscope {
namespace {

TEST(ShownPaths, ASiteKeepsItsFilesName)
{
    EXPECT_EQ(shortSite("step(), /a/b/train.py:35"), "step(), train.py:35");
    EXPECT_EQ(shortSite("f(), /a/model/__init__.py:3"), "f(), model/__init__.py:3");
    EXPECT_EQ(shortSite("/a/b/train.py(35): step"), "train.py(35): step");
    EXPECT_EQ(shortSite("encoder/layer 3"), "encoder/layer 3");
}

TEST(ShownPaths, HomeFoldersGoWhereverTheyStand)
{
    for (const auto& [text, shown] : std::initializer_list<std::pair<const char*, const char*>>{
             {"step(), /home/ann.lee/a.py:3", "step(), ~/a.py:3"},
             {"/root/a.py(3): f", "~/a.py(3): f"},
             {"cd /home/ann and /Users/bob", "cd ~ and ~"},
             {"X=/opt/lib:/home/ann/lib:/root", "X=/opt/lib:~/lib:~"},
             {"/mnt/nfs/home/ann/a.py", "/mnt/nfs/~/a.py"},
             {"-I/root/include", "-I~/include"},
             {R"(C:\Users\Ann Lee\a.py)", R"(C:~\a.py)"},
             {"/rootfs/a tree/root/leaf /home/", "/rootfs/a tree/root/leaf /home/"}})
        EXPECT_EQ(withoutHomeFolders(text), shown);
}

TEST(ShownPaths, SoDoesThisUsersOwn)
{
    const std::string usual = environmentVariable("HOME").value_or("");
    ::setenv("HOME", "/scratch/ann/", 1); // NOLINT(concurrency-mt-unsafe)
    EXPECT_EQ(withoutHomeFolders("/scratch/ann/a.py /scratch/anna/a.py"), "~/a.py /scratch/anna/a.py");
    ::setenv("HOME", usual.c_str(), 1); // NOLINT(concurrency-mt-unsafe)
}

} // namespace
} // namespace streamscope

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
             {"/mnt/nfs/home/ann/a.py", "~/a.py"},
             {"-I/root/include", "-I~/include"},
             {R"(C:\Users\Ann Lee\a.py)", R"(C:~\a.py)"},
             {"/rootfs/a tree/root/leaf /home/", "/rootfs/a tree/root/leaf /home/"}})
        EXPECT_EQ(withoutHomeFolders(text), shown);
}

TEST(ShownPaths, SoDoesThisUsersOwn)
{
    const std::string usual = environmentVariable("HOME").value_or("");
    ::setenv("HOME", "/scratch/ann/", 1); // NOLINT(concurrency-mt-unsafe)
    EXPECT_EQ(withoutHomeFolders("/scratch/ann/a.py /scratch/anna/a.py"), "~/a.py …/a.py");
    ::setenv("HOME", usual.c_str(), 1); // NOLINT(concurrency-mt-unsafe)
}

TEST(ShownPaths, NoFileShowsWhoseFolderItIsIn)
{
    for (const auto& [text, shown] : std::initializer_list<std::pair<const char*, const char*>>{
             {"/u/ann/p/a.py(3): f", "~/…/a.py(3): f"},
             {"f(), /home01/ann/a.py:3", "f(), ~/a.py:3"},
             {"/global/homes/a/ann/a.py", "~/…/a.py"},
             {"load /gpfs/fs1/ann/data.pt now", "load …/data.pt now"},
             {"../../work/ann/a.py", "…/a.py"},
             {"file:///nfs/ann/a.json", "file:…/a.json"},
             {R"(D:\work\ann\a.py)", R"(D:…\a.py)"},
             {"/x/ann/env/lib/python3.12/site-packages/torch/a.py", "…/torch/a.py"},
             {"cd /u/ann; cd /nfshome/ann/run", "cd ~; cd ~/run"}})
        EXPECT_EQ(withoutHomeFolders(text), shown);
}

TEST(ShownPaths, WhatIsNobodysStays)
{
    for (const char* text :
         {"/usr/lib/python3/json/a.py", "/workspace/a.py", "torch/nn/modules/module.py(3): f",
          "/encoder/layer.0/attention/MatMul", "/job:localhost/replica:0/task:0",
          "https://example.org/docs/a/b.html", "16.8 GB/s, and/or 1/2", "/", "//", "~/"})
        EXPECT_EQ(withoutHomeFolders(text), text);
}

} // namespace
} // namespace streamscope

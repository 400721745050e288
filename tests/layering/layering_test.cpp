#include "base/files.h"
#include "base/text.h"

#include "support/files.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

/// What stands between `open` and `close` on each line that begins with `open`.
std::vector<std::string> enclosed(const fs::path& file, std::string_view open, char close)
{
    std::vector<std::string> found;
    const std::string text = readFile(file, mebibyte);
    for (std::string_view line : split(text, '\n')) {
        if (line = trimmed(line); line.starts_with(open))
            found.emplace_back(line.substr(open.size(), line.find(close, open.size()) - open.size()));
    }
    return found;
}

/// "engine/base" to "app/cli", in the order of the two CMakeLists.txt files.
std::vector<fs::path> layers()
{
    std::vector<fs::path> folders;
    for (const fs::path top : {"engine", "app"}) {
        for (const std::string& name :
             enclosed(test::sourcePath(top.string()) / "CMakeLists.txt", "add_subdirectory(", ')'))
            folders.push_back(top / name);
    }
    return folders;
}

bool isOneOf(std::string_view header, std::initializer_list<std::string_view> beginnings)
{
    return std::ranges::any_of(beginnings,
                               [header](auto beginning) { return header.starts_with(beginning); });
}

/// Why `layer` may not include `header`. Empty if it may.
std::string objection(const fs::path& layer, const std::string& header, bool isOurs)
{
    static const std::vector<fs::path> order = layers();
    const auto needsToolkit = [](const fs::path& folder) {
        return *folder.begin() == "engine" &&
               std::ranges::find(order, folder) >= std::ranges::find(order, "engine/record/cupti");
    };
    if (isOurs) {
        if (contains(header, ".."))
            return "it goes round the layers";
        const auto owner = std::ranges::find_if(order, [&header](const fs::path& folder) {
            return header.starts_with(folder.lexically_relative(*folder.begin()).string() + '/');
        });
        if (owner == order.end())
            return contains(header, "/") ? "no layer has it" : ""; // The build generates a few.
        if (owner > std::ranges::find(order, layer))
            return "it comes later in the list of layers";
        if (layer == "engine/causality" && (*owner == "engine/formats" || *owner == "engine/workload"))
            return "the graph rests on the trace alone";
        return needsToolkit(*owner) && !needsToolkit(layer) ? "it needs the CUDA Toolkit" : "";
    }
    const bool isApp = *layer.begin() == "app";
    if (!isApp && isOneOf(header, {"Q", "qcustomplot"}))
        return "the engine uses no Qt";
    if (!needsToolkit(layer) && isOneOf(header, {"cuda", "cupti", "cub/", "thrust/", "nvtx"}))
        return "it needs the CUDA Toolkit";
    if (isApp && isOneOf(header, {"unistd.h", "fcntl.h", "dlfcn.h", "poll.h", "pthread.h", "signal.h",
                                  "spawn.h", "sys/", "linux/"}))
        return "the app makes no POSIX calls";
    return {};
}

TEST(Layers, KeepTheirOrder)
{
    std::vector<std::string> names;
    for (const fs::path& layer : layers())
        names.push_back(layer.filename());
    const std::vector<std::string> fixed{"base",      "trace",     "formats", "workload", "schedule",
                                         "causality", "explain",   "compare", "protocol", "lab",
                                         "client",    "collector", "cupti",   "inject",   "cuda",
                                         "document",  "timeline",  "export",  "cli"};
    std::erase_if(names, [&fixed](const auto& name) { return std::ranges::count(fixed, name) == 0; });
    EXPECT_EQ(names, fixed);
}

TEST(Layers, EveryFolderIsOne)
{
    for (const std::string_view top : {"engine", "engine/record", "app"}) {
        for (const auto& entry : fs::directory_iterator{test::sourcePath(top)}) {
            if (entry.is_directory() && entry.path().filename() != "record") {
                EXPECT_THAT(layers(), testing::Contains(top / entry.path().filename()));
            }
        }
    }
}

TEST(Layers, IncludeOnlyWhatTheyMay)
{
    std::size_t includes = 0;
    for (const fs::path& layer : layers()) {
        for (const auto& entry : fs::recursive_directory_iterator{test::sourcePath(layer.string())}) {
            if (!isOneOf(entry.path().extension().string(), {".cpp", ".h", ".cu"}))
                continue;
            for (const bool isOurs : {true, false}) {
                for (const std::string& header :
                     enclosed(entry, isOurs ? "#include \"" : "#include <", isOurs ? '"' : '>')) {
                    EXPECT_EQ(objection(layer, header, isOurs), "") << entry.path() << " includes " << header;
                    ++includes;
                }
            }
        }
    }
    EXPECT_GT(includes, 500);
}

// The layers share one namespace, and the linker would give two types of one name the same destructor.
TEST(Layers, NoTwoHeadersDefineTheSameType)
{
    std::map<std::string, fs::path> homes;
    for (const fs::path& layer : layers()) {
        for (const auto& entry : fs::recursive_directory_iterator{test::sourcePath(layer.string())}) {
            const std::string text = entry.path().extension() == ".h" ? readFile(entry, mebibyte) : "";
            for (const std::string_view line : split(text, '\n')) {
                if (!isOneOf(line, {"struct ", "class ", "enum class "}) || !contains(line, "{"))
                    continue;
                const std::string name{split(line, ' ').at(line.starts_with("enum") ? 2 : 1)};
                EXPECT_TRUE(homes.emplace(name, entry.path()).second)
                    << name << " in " << entry.path() << " and " << homes[name];
            }
        }
    }
    EXPECT_GT(homes.size(), 200);
}

TEST(Layers, EachRuleCanObject)
{
    EXPECT_NE(objection("engine/trace", "formats/trace_file.h", true), "");
    EXPECT_NE(objection("engine/trace", "../formats/trace_file.h", true), "");
    EXPECT_NE(objection("engine/protocol", "document/run.h", true), "");
    EXPECT_NE(objection("app/cli", "record/cupti/cupti_library.h", true), "");
    EXPECT_NE(objection("engine/causality", "formats/trace_file.h", true), "");
    EXPECT_NE(objection("engine/explain", "QString", false), "");
    EXPECT_NE(objection("engine/protocol", "cuda_runtime.h", false), "");
    EXPECT_NE(objection("app/cli", "unistd.h", false), "");
}

} // namespace
} // namespace streamscope

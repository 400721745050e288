#include "formats/import/foreign_formats.h"

#include "base/files.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace streamscope {
namespace {

using namespace std::string_view_literals;
namespace fs = std::filesystem;

/// For a command that the user will paste into a shell.
std::string shellWord(const fs::path& path)
{
    const std::string word = path.string().starts_with('-') ? "./" + path.string() : path.string();
    const auto isPlain = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-./+", {&c, 1});
    };
    return std::ranges::all_of(word, isPlain) ? word
                                              : fmt::format("'{}'", fmt::join(split(word, '\''), R"('\'')"));
}

/// Its process id, or none where it could not be started. Its output goes to `log`.
std::optional<pid_t> start(std::vector<std::string> command, const fs::path& log)
{
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& word : command)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT,
                                     S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments.front(), &files, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    return error == 0 ? std::optional{child} : std::nullopt;
}

bool succeeded(pid_t child, const LoadControl& control)
{
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
        if (control.stop.stop_requested()) {
            ::kill(child, SIGKILL);
            ::waitpid(child, nullptr, 0);
            throw Cancelled{};
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

std::string lastLineOf(const fs::path& log)
{
    constexpr std::size_t longest = 300;
    InputFile file{log};
    std::string tail;
    for (std::string_view piece = file.read(); !piece.empty(); piece = file.read())
        tail = tail.substr(tail.size() - std::min(tail.size(), longest)).append(piece);
    const std::string_view text = trimmed(tail);
    return validUtf8(text.substr(text.find_last_of("\r\n") + 1, longest));
}

/// Whether any line begins with these two columns, however a spreadsheet has quoted and separated them.
bool hasHeading(std::string_view head, std::string_view first, std::string_view second)
{
    return std::ranges::any_of(split(head, '\n'), [=](std::string_view line) {
        std::string bare = lowercase(line);
        std::erase_if(bare, [](char c) { return contains("\"\t ,;\xEF\xBB\xBF", {&c, 1}); });
        return bare.starts_with(first) && std::string_view{bare}.substr(first.size()).starts_with(second);
    });
}

} // namespace

bool isNsightReport(std::string_view head, const fs::path& path)
{
    const std::string extension = lowercase(path.extension().string());
    return head.starts_with("NVIDIA Tegra Profiler Report") || extension == ".nsys-rep" ||
           extension == ".qdrep";
}

void exportNsightReport(const fs::path& report, const fs::path& shownAs, const fs::path& database,
                        const LoadControl& control)
{
    const std::string advice = fmt::format(
        "run `nsys export --type sqlite {}` with the nsys that recorded it, and open the .sqlite file",
        shellWord(shownAs));
    // nsys goes by the extension, and would take a name that begins with a dash for an option.
    const fs::path link =
        database.parent_path() / (report.extension() == ".qdrep" ? "report.qdrep" : "report.nsys-rep");
    const fs::path log = database.parent_path() / "nsys.log";
    std::error_code linkError;
    fs::create_symlink(fs::absolute(report), link, linkError);
    const std::optional<pid_t> child = start(
        {"nsys", "export", "--type", "sqlite", "--output", database, linkError ? fs::absolute(report) : link},
        log);
    if (!child)
        throw InputError(
            "it is an Nsight Systems report, which only nsys reads, and nsys is not on the PATH; " + advice);
    if (!succeeded(*child, control) || !fs::exists(database))
        throw InputError(
            fmt::format("it is an Nsight Systems report, and `nsys export` failed on it ({}); {}",
                        lastLineOf(log), advice));
}

std::optional<std::string> adviceOn(std::string_view head, const fs::path& path)
{
    const std::string name = lowercase(path.filename().string());
    const std::string file = shellWord(path);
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
    constexpr std::size_t tarMagicAt = 257;
    if (head.starts_with("PK\x03\x04") || head.starts_with("BZh") ||
        head.starts_with("\xFD"
                         "7zXZ") ||
        head.starts_with("7z\xBC\xAF") || head.substr(std::min(head.size(), tarMagicAt)).starts_with("ustar"))
        return "it is an archive; unpack it and open the trace inside (only gzip and zstd are unpacked on "
               "the fly)";
    return std::nullopt;
}

} // namespace streamscope

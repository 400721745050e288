#include "formats/import/nsight_report.h"

#include "base/child_process.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "formats/import/foreign_formats.h"

#include <fmt/format.h>

#include <fcntl.h>

namespace streamscope {
namespace {

namespace fs = std::filesystem;

Descriptor opened(const fs::path& path, int flags)
{
    Descriptor file{::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)};
    if (!file)
        throw InputError(fmt::format("cannot open {}: {}", path.string(), lastSystemError()));
    return file;
}

/// How the command ended, or none where it could not be started. Its output goes to `log`.
std::optional<ExitStatus> runLogged(std::vector<std::string> command, const fs::path& log,
                                    const LoadControl& control)
{
    const Descriptor nothing = opened("/dev/null", O_RDONLY);
    const Descriptor output = opened(log, O_WRONLY | O_CREAT);
    std::optional<ChildProcess> process;
    try {
        process.emplace(ProcessSpec{.words = std::move(command),
                                    .streams = {nothing.number(), output.number(), output.number()}});
    } catch (const InputError&) {
        return std::nullopt;
    }
    for (;;) {
        control.reach(0);
        if (const std::optional<ExitStatus> status = process->waitFor(std::chrono::milliseconds{20}))
            return status;
    }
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

} // namespace

bool isNsightReport(std::string_view head, const fs::path& path)
{
    if (head.starts_with("NVIDIA Tegra Profiler Report"))
        return true;
    // The name counts only where the content is nothing else that we know, such as a Git LFS pointer.
    const std::string extension = lowercase(path.extension().string());
    return (extension == ".nsys-rep" || extension == ".qdrep") && !adviceOn(head, path);
}

void exportNsightReport(const fs::path& report, const fs::path& shownAs, const fs::path& database,
                        const LoadControl& control)
{
    const std::string advice = fmt::format(
        "run `nsys export --type sqlite {}` with the nsys that recorded it, and open the .sqlite file",
        shellWord(shownAs));
    // nsys goes by the extension, and would take a name that begins with a dash for an option.
    const bool isOlderKind = contains(lowercase(shownAs.filename().string()), ".qdrep");
    const fs::path link = database.parent_path() / (isOlderKind ? "report.qdrep" : "report.nsys-rep");
    const fs::path log = database.parent_path() / "nsys.log";
    std::error_code linkError;
    fs::create_symlink(fs::absolute(report), link, linkError);
    const fs::path input = linkError ? fs::absolute(report) : link;
    const std::optional<ExitStatus> status =
        runLogged({"nsys", "export", "--type", "sqlite", "--output", database, input}, log, control);
    if (!status)
        throw InputError(
            "it is an Nsight Systems report, which only nsys reads, and nsys is not on the PATH; " + advice);
    if (status->shellStatus() == 0 && fs::exists(database))
        return;
    const std::string lastWords = status->signal == 0 ? lastLineOf(log) : "";
    throw InputError(fmt::format("it is an Nsight Systems report, and `nsys export` failed on it ({}); {}",
                                 lastWords.empty() ? "it " + status->description() : lastWords, advice));
}

} // namespace streamscope

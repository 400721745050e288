#include "base/child_process.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "lab/blocking_lab.h"
#include "protocol/doctor.h"
#include "protocol/helper_programs.h"
#include "recording_fixture.h"
#include "workload/lessons.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <unistd.h>

#include <csignal>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::SizeIs;

constexpr const char* sshd = "/usr/sbin/sshd";

int freeLoopbackPort()
{
    const Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(socket.number(), generic, size) != 0 || ::getsockname(socket.number(), generic, &size) != 0)
        throw Error("no free port: " + lastSystemError());
    return ntohs(address.sin_port);
}

/// An sshd of the test's own on loopback, which greets on both streams as login scripts do.
class OverSsh : public RecordingFixture {
protected:
    void SetUp() override
    {
        if (!std::filesystem::exists(sshd) && environmentVariable("CI") != "true")
            GTEST_SKIP() << "openssh-server is not installed";
        if (::geteuid() == 0)
            std::filesystem::create_directories("/run/sshd");
        const std::string key = folder / "key";
        ASSERT_EQ(ChildProcess({.words = {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key}})
                      .waitFor(30s)
                      .value()
                      .code,
                  0);
        const int port = freeLoopbackPort();
        folder.write("banner", "Authorized use only\n");
        folder.write("sshd_config", fmt::format(R"(ListenAddress 127.0.0.1:{0}
HostKey "{1}/key"
AuthorizedKeysFile "{1}/key.pub"
PidFile "{1}/listening"
Banner "{1}/banner"
StrictModes no
PasswordAuthentication no
ForceCommand echo Welcome back; exec $SSH_ORIGINAL_COMMAND
)",
                                                port, folder.path().string()));
        m_server.emplace(
            ProcessSpec{.words = {sshd, "-D", "-E", folder / "log", "-f", folder / "sshd_config"}});
        while (!std::filesystem::exists(folder / "listening"))
            ASSERT_FALSE(m_server->waitFor(10ms)) << readFile(folder / "log", mebibyte);

        launcher.bundle = programDirectory().parent_path();
        launcher.command = joinCommand(std::vector<std::string>{
            "sh", "-c", R"(echo $$ >"$0"; exec "$@")", folder / "client", "ssh", "-F", "none", "-i", key,
            "-p", std::to_string(port), "-oBatchMode=yes", "-oIdentitiesOnly=yes",
            "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "127.0.0.1"});
    }

    RecordRequest far(RecordRequest request) const
    {
        request.launcher = launcher;
        return request;
    }

    Launcher launcher;

private:
    std::optional<ChildProcess> m_server;
};

TEST_F(OverSsh, RecordsPastTheBanners)
{
    RecordingRun run{far(fake({"plain", "2000"}))};
    EXPECT_EQ(run.end().exitStatus, 0);
    EXPECT_THAT(run.chatter, testing::AllOf(HasSubstr("Authorized use only"), HasSubstr("Welcome back")));
    EXPECT_EQ(run.output, "");
    EXPECT_THAT(spansOf(*openTrace(file), SpanKind::Kernel), SizeIs(2000));
}

TEST_F(OverSsh, ArgumentsFolderEnvironmentAndStatusArriveIntact)
{
    launcher.folder = folder.path();
    launcher.environment = {{"GREETING", "it's $HOME; \"so\""}};
    RecordingRun run{far(requestFor(
        {"sh", "-c", R"(printf '[%s]' "$@" "$GREETING" "$PWD"; printf '\211SSCOPE\n' >&2; exit 42)", "sh",
         "two words", "", "a\"b'c", "$(echo no) `x` *", "line\nbreak"}))};
    EXPECT_EQ(run.end().exitStatus, 42);
    EXPECT_EQ(run.output,
              fmt::format("[two words][][a\"b'c][$(echo no) `x` *][line\nbreak][it's $HOME; \"so\"][{}]",
                          folder.path().string()));
    EXPECT_EQ(run.errors, "\x89SSCOPE\n");
}

TEST_F(OverSsh, ADroppedConnectionKeepsWhatHadArrivedAndSparesTheProgram)
{
    launcher.environment = {{"XDG_CACHE_HOME", folder.path()}};
    RecordRequest request = far(fake({"train", folder / "go"}));
    request.watched = true;
    RecordingRun run{request};
    run.viewWith(20);
    ::kill(std::stoi(readFile(folder / "client", kibibyte)), SIGKILL);
    const RecordEnd end = run.end();
    EXPECT_THAT(end.failure, HasSubstr("connection was dropped"));
    EXPECT_EQ(end.exitStatus, std::nullopt);
    const TracePtr trace = openTrace(file);
    EXPECT_GE(trace->spanCount(), 20U);
    EXPECT_EQ(trace->outcome().ending, Ending::Cut);
    EXPECT_THAT(trace->warnings(), remark("connection was dropped"));
    EXPECT_THAT(trace->warnings(), testing::Not(remark("BatchMode")))
        << "a launcher's arguments may be secret";

    folder.write("go", "");
    EXPECT_THAT(awaitLog(), HasSubstr("finished alone"));
}

TEST_F(OverSsh, NamesAMissingBundleAndAnotherVersion)
{
    launcher.bundle = folder.path();
    EXPECT_THAT(RecordingRun{far(requestFor({"true"}))}.end().failure,
                HasSubstr("streamscope-record is missing there"));
    EXPECT_THAT(diagnose(launcher).obstacle(), HasSubstr("streamscope-engine is missing there"));

    std::filesystem::create_directory(folder / "bin");
    const std::array words{(programDirectory() / collectorProgram).string(),
                           std::string{"--protocol=0/0.0.1"}};
    permissions(folder.write("bin/streamscope-record", "#!/bin/sh\nexec " + joinCommand(words)),
                std::filesystem::perms::owner_all);
    EXPECT_THAT(RecordingRun{far(requestFor({"true"}))}.end().failure, HasSubstr("version mismatch"));
}

TEST_F(OverSsh, RunsTheLab)
{
    launcher.bundle = folder.path();
    std::filesystem::create_directory(folder / "bin");
    std::filesystem::create_symlink(programDirectory() / "replay-worker", folder / "bin/streamscope-engine");
    EXPECT_TRUE(diagnose(launcher).canRunOnGpu());
    const TracePtr trace = BlockingLab{}.measure(
        {.workload = resolveWorkload("sandbox"), .backend = Backend::Gpu, .launcher = launcher});
    EXPECT_EQ(trace->spanCount(), openTrace(resolveTracePath("sandbox"))->spanCount());
}

} // namespace
} // namespace streamscope::test

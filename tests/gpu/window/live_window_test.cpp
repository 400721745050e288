#include "app_support/window_driver.h"
#include "base/installation.h"
#include "document/figures.h"
#include "formats/trace_file.h"
#include "panels/table_view.h"
#include "support/files.h"
#include "support/program_output.h"

#include <gmock/gmock.h>

#include <QComboBox>
#include <QFile>
#include <QPlainTextEdit>

// With OUT set to a folder, the pictures are kept there, in both themes.
namespace streamscope::test {
namespace {

using namespace std::chrono_literals;

class WindowOnGpu : public testing::Test, public WindowDriver {
public:
    void SetUp() override
    {
        await("the search for a GPU", [this] { return window.lab().diagnosis().has_value(); });
        if (!window.lab().diagnosis()->canRunOnGpu())
            GTEST_SKIP() << window.lab().diagnosis()->obstacle();
        trigger("backend:gpu");
        window.resize(1440, 860);
    }

    void keepScreenshot(const QString& name)
    {
        if (keptIn.isEmpty())
            return;
        for (const auto& [theme, prefix] : {std::pair{"theme:dark", "/dark-"}, {"theme:light", "/"}}) {
            trigger(theme);
            window.notices().clear();
            pass(300ms);
            window.grab().save(keptIn + prefix + name);
        }
    }

    /// The middle one of several passes, since the first after a change can be slow.
    double typicalOverlap(std::string_view allocation)
    {
        awaitPass("allocation", allocation);
        await("nine passes", [this] { return current().passes.size() >= 9; });
        std::vector<double> overlaps;
        for (const TracePtr& trace : current().passes)
            overlaps.push_back(statisticsOf(*trace).kernelOverlap);
        std::ranges::sort(overlaps);
        return overlaps[overlaps.size() / 2];
    }

    /// Waits for the experiment on show, and returns its line of text.
    std::string outcome()
    {
        EXPECT_TRUE(eventually([this] { return !window.isBusy(); }, 120s));
        return static_cast<ExperimentPage*>(window.tabs().currentWidget())->status().toStdString();
    }

    const QString keptIn = qEnvironmentVariable("OUT");
    ScratchFolder folder;
};

TEST_F(WindowOnGpu, LiveShowsTheOverlapChangeWithTheAllocationMode)
{
    type("streams", "6");
    type("buffer_size", "16 MiB");
    trigger("live");
    const double preallocated = typicalOverlap("preallocated");
    EXPECT_EQ(current().run->provenance(), Provenance::Measured);
    EXPECT_EQ(current().run->statistics().streams.size(), 6U);
    EXPECT_EQ(current().workload->knobs.bufferSize(0), mebibyte * 16);
    trigger("pin");

    click("allocation:malloc-free");
    const double mallocFree = typicalOverlap("malloc-free");
    fmt::print("overlap: preallocated {:.2f}, malloc-free {:.2f}\n", preallocated, mallocFree);
    EXPECT_GT(preallocated, 4.0);
    EXPECT_LT(mallocFree, 1.1);
    EXPECT_EQ(window.page().figures().figures()[1].value, overlapText(current().run->statistics()));
    EXPECT_TRUE(window.lab().isLive());

    trigger("exportPicture");
    click("save");
    chooseFile(folder / "live.png");
    awaitNotice("Saved");
    const QString path = QString::fromStdString(folder / "live.png");
    const QImage picture{path};
    ASSERT_EQ(picture.width(), 2800);
    const auto* pixels = reinterpret_cast<const QRgb*>(picture.constBits());
    const qsizetype count = picture.sizeInBytes() / 4;
    EXPECT_GT(std::count(pixels, pixels + count, Theme::light().kernel.rgb()), count / 100);
    EXPECT_GT(std::count(pixels, pixels + count, Theme::light().blocked.rgb()), count / 500);
    if (!keptIn.isEmpty())
        QFile::copy(path, keptIn + "/live-export.png");
    keepScreenshot("live-window.png");
}

TEST_F(WindowOnGpu, TryItMeasuresWhatWasPredicted)
{
    window.opener().open({"malloc-free:malloc-free"});
    trigger("run");
    const RunPtr slow = awaitPass("allocation", "malloc-free");
    awaitIdle();
    awaitFindings();
    click("preview:device-free");
    await("the preview", [this] { return chart().sections.size() == 2; });
    clickSpan("fast", 1);
    keepScreenshot("preview-window.png");

    click("try:device-free");
    await("the trial", [this] { return current().prediction != nullptr; });
    awaitIdle();
    const Duration measured = current().run->statistics().wall;
    EXPECT_EQ(current().run->provenance(), Provenance::Measured);
    EXPECT_GT(ratio(slow->statistics().wall, measured), 1.5);
    EXPECT_NEAR(ratio(current().prediction->statistics().wall, measured), 1, 0.2);
    keepScreenshot("trial-window.png");

    trigger("compare");
    outcome();
    click("repeatBoth");
    EXPECT_THAT(outcome(), testing::StartsWith("Faster by"));
    keepScreenshot("compare.png");
}

TEST_F(WindowOnGpu, RecordsAProgramFromItsDialog)
{
    // Any CUDA program will do, and the lab's worker is one: the command runs it as a child.
    trigger("record");
    type("program", QString::fromStdString(programDirectory() / "streamscope"), false);
    type("arguments", "run malloc-free:malloc-free --backend gpu --timing events -o inner.sscope", false);
    type("folder", QString::fromStdString(folder.path()), false);
    click("accept");
    EXPECT_THAT(awaitNotice("The program ended"), testing::HasSubstr("with status 0"));
    EXPECT_EQ(current().run->provenance(), Provenance::Measured);
    EXPECT_GE(current().run->statistics().kernels, 11U);
    EXPECT_EQ(openTrace(current().path)->spanCount(), current().run->trace().spanCount());
    EXPECT_THAT(find<QPlainTextEdit>("programOutput").toPlainText().toStdString(),
                testing::HasSubstr("MEASURED"));
    awaitFindings();
    keepScreenshot("record.png");
}

TEST_F(WindowOnGpu, APyTorchProgramRunsOnToItsEndAfterStop)
{
    if (!hasPyTorch())
        GTEST_SKIP() << "python3 has no PyTorch";
    folder.write("train.py", R"(
import os, torch
model = torch.nn.Linear(1024, 1024).cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
x = torch.randn(4096, 1024, device="cuda")
def step():
    loss = model(x).square().mean()
    loss.backward(); optimizer.step(); optimizer.zero_grad()
    return loss.item()
first = step()
while not os.path.exists("stopped"): step()
for _ in range(2000): last = step()
print("trained" if last < first else "diverged")
)");
    trigger("record");
    type("program", "python3 train.py", false);
    type("folder", QString::fromStdString(folder.path()), false);
    click("accept");
    ASSERT_TRUE(eventually(
        [this] {
            const RunEntry* entry = window.session().current();
            return entry != nullptr && entry->run->statistics().kernels > 2000;
        },
        120s));
    trigger("stop");
    awaitNotice("runs on as process");
    const TracePtr trace = openTrace(current().path);
    EXPECT_EQ(trace->outcome().ending, Ending::Stopped);
    EXPECT_EQ(statisticsOf(*trace).dropped, 0U);
    keepScreenshot("stopped.png");
    folder.write("stopped", "");
    awaitNotice("ended with status 0");
    EXPECT_THAT(find<QPlainTextEdit>("programOutput").toPlainText().toStdString(),
                testing::HasSubstr("trained"));
}

TEST_F(WindowOnGpu, AllocationModesRankMallocFreeLast)
{
    window.resize(1440, 960);
    trigger("allocations");
    const std::string status = outcome();
    const std::vector<Section>& ranked =
        window.tabs().currentWidget()->findChild<TimelineView*>()->chart().sections;
    ASSERT_EQ(ranked.size(), 6U) << status;
    EXPECT_THAT(ranked.back().caption.toStdString(), testing::HasSubstr("malloc-free"));
    keepScreenshot("allocations.png");
}

TEST_F(WindowOnGpu, ASweepRunsEveryPoint)
{
    type("buffer_size", "16 MiB");
    trigger("sweep");
    click("runSweep");
    EXPECT_THAT(outcome(), testing::StartsWith("Click a point"));
    keepScreenshot("sweep.png");
    find<QComboBox>("metric").setCurrentText("Overlap");
    find<QComboBox>("form").setCurrentText("Lines");
    keepScreenshot("sweep-lines.png");
}

TEST_F(WindowOnGpu, TheSurveyFindsThatFreeWaitsForOtherStreams)
{
    trigger("blocking");
    ASSERT_THAT(outcome(), testing::StartsWith("MEASURED"));
    const QAbstractItemModel& table = *find<TableView>("What blocks").model();
    const auto waitsForOthers = [&table](const char* call) {
        return table.match(table.index(0, 1), Qt::DisplayRole, call)
            .value(0)
            .siblingAtColumn(3)
            .data()
            .toString();
    };
    EXPECT_EQ(waitsForOthers("cudaFree"), "yes");
    EXPECT_EQ(waitsForOthers("cudaFreeAsync"), "no");
    keepScreenshot("blocking.png");
}

TEST_F(WindowOnGpu, TheSmViewShowsAFullGpu)
{
    window.opener().open({"gpu-full:threads"});
    trigger("blocks");
    EXPECT_THAT(outcome(), testing::ContainsRegex("took (8[0-9]|9[0-9]|100)%"));
    keepScreenshot("sm-full.png");
    window.opener().open({"priorities"});
    trigger("blocks");
    EXPECT_THAT(outcome(), testing::HasSubstr("blocks on"));
    keepScreenshot("sm-priorities.png");
    window.opener().open({"sandbox"});
    trigger("blocks");
    EXPECT_THAT(outcome(), testing::StartsWith("128 blocks"));
    keepScreenshot("sm-sandbox.png");
}

} // namespace
} // namespace streamscope::test

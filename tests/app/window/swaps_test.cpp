#include "app_support/window_fixture.h"
#include "document/qt_text.h"
#include "formats/trace_file.h"
#include "panels/table_view.h"
#include "steps/settings.h"
#include "trace/swap_periods.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QSpinBox>

namespace streamscope::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class SwapsInWindow : public WindowTest {
public:
    void SetUp() override
    {
        if (!exists(program))
            GTEST_SKIP() << "built without the CUDA Toolkit";
    }
    void TearDown() override
    {
        window.recorder().endProgram();
        await("the program's end", [this] { return !window.recorder().hasProgram(); });
    }

    void record(const QString& steps, bool toggles, const QString& launcher = {})
    {
        trigger("record");
        type("program", fromPath(program), false);
        type("arguments", steps, false);
        type("launcher", launcher, false);
        type("output", fromPath(folder / "out.sscope"), false);
        find<QCheckBox>("toggle").setChecked(toggles);
        click("accept");
        await("its kernels", [this] { return window.session().current() != nullptr; });
    }

    const RunEntry& awaitRow(SwapSet swaps)
    {
        const auto row = [&] { return rowOfSetting(window.session(), current().number, swaps); };
        await("the row of " + swaps.label(), [&] { return row() != nullptr; });
        return *row();
    }

    const std::filesystem::path program = programDirectory() / "looping-program";
};

class SwapsHereOrThere : public SwapsInWindow, public testing::WithParamInterface<bool> {};

TEST_P(SwapsHereOrThere, AClickChangesTheProgramAndEachSettingHasItsOwnFigures)
{
    record("100000", true, GetParam() ? fromPath(programDirectory() / "fake-launcher") + " docker" : "");
    EXPECT_GT(awaitRow({}).run->pace()->time(), 6ms);
    find("try:device-free");

    click("swap:no-wait");
    EXPECT_THAT(shownText(*find("acceptSwap").parentWidget()), HasSubstr("no longer waits"));
    click("cancelSwap");
    EXPECT_EQ(window.recorder().swaps(), SwapSet{});
    click("swap:no-wait");
    click("acceptSwap");
    const RunPtr swapped = awaitRow({Swap::NoWait}).run;
    EXPECT_GT(swapped->statistics().kernelOverlap, awaitRow({}).run->statistics().kernelOverlap);
    EXPECT_GT(swapped->memory().held, awaitRow({}).run->memory().held);
    await("the findings of that setting alone", [this] {
        const Insight* insight = window.page().study().insight();
        return insight != nullptr && insight->scope->steps &&
               insight->explanation().find(Cause::DeviceFree) == nullptr;
    });
    await("its figures", [this] { return window.page().figures().content().status == "running, no-wait"; });
    // The figures follow a renewed row a moment later.
    await("the change from the row as written", [this] {
        const Duration written = awaitRow({}).run->pace()->time();
        const auto& change = window.page().figures().content().change;
        return change && change->before == written;
    });

    trigger("stop");
    awaitIdle();
    EXPECT_FALSE(window.findChild<QWidget*>("swap:cache")->isVisible());
    EXPECT_FALSE(std::ranges::any_of(window.session().entries(), &RunEntry::isUnsavedMeasurement));
    window.opener().open({fromPath(folder / "out.sscope")});
    await("the file", [this] { return current().name == "out.sscope"; });
    EXPECT_THAT(settingsOf(current().run->trace()), ElementsAre(SwapSet{}, SwapSet{Swap::NoWait}));
    awaitRow({});
    awaitRow({Swap::NoWait});
}

INSTANTIATE_TEST_SUITE_P(Launcher, SwapsHereOrThere, testing::Bool());

TEST_F(SwapsInWindow, APlainRecordingCannotBeChangedOrTriedWhileItRuns)
{
    record("100000", false);
    EXPECT_FALSE(find("swap:cache").isEnabled());
    click("try:device-free");
    EXPECT_EQ(find<QLineEdit>("tryDuration").text(), "10 s");
    click("runTry");
    EXPECT_THAT(find<ExperimentPage>("trySwaps").status().toStdString(), HasSubstr("still runs"));
}

TEST_F(SwapsInWindow, TryItSaysHowOftenItRunsTheProgramAndThenMeasuresTheSafeSwap)
{
    record("12", false);
    await("the program's end", [this] { return !window.recorder().hasProgram(); });
    click("try:device-free");
    EXPECT_TRUE(find<QCheckBox>("trySwap:cache").isChecked());
    EXPECT_FALSE(find<QCheckBox>("trySwap:no-wait").isChecked());
    find<QSpinBox>("tryRepeats").setValue(1);
    auto& page = find<ExperimentPage>("trySwaps");
    EXPECT_THAT(page.status().toStdString(), HasSubstr("up to 4 times"));
    EXPECT_FALSE(window.isBusy());

    click("runTry");
    awaitIdle();
    const QAbstractItemModel& table = *page.findChild<TableView*>()->model();
    ASSERT_EQ(table.rowCount(), 2) << page.status().toStdString();
    EXPECT_EQ(table.index(1, 0).data(), "cache");
    EXPECT_EQ(table.index(1, 6).data(), "same");
    EXPECT_EQ(page.findChild<TimelineView*>()->chart().sections.size(), 2U);
}

} // namespace
} // namespace streamscope::test

#include "app_support/window_fixture.h"
#include "document/qt_text.h"
#include "panels/table_view.h"
#include "workload/lessons.h"

#include <QAbstractButton>
#include <QClipboard>
#include <QInputDialog>
#include <QLineEdit>
#include <QScrollBar>
#include <QTest>
#include <QTextEdit>

namespace streamscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Explaining : public WindowTest {
public:
    Explaining()
    {
        openLesson("malloc-free:malloc-free");
        awaitFindings();
    }

    std::string findings() const { return shownText(window.page().findings()); }
    TimelineView& view() const { return window.page().timeline(); }

    std::set<std::string> emphasised()
    {
        const Section& section = chart().sections.at(0);
        std::set<std::string> labels;
        for (const SpanId span : section.run->trace().spanIds()) {
            if (section.emphasis && section.emphasis->covers(span, section.run->trace().detailId(span)))
                labels.insert(section.run->label(span).toStdString());
        }
        return labels;
    }
};

TEST_F(Explaining, ALateKernelSaysWhyWithAnArrowToTheCall)
{
    EXPECT_THAT(findings(), HasSubstr("device-free"));
    clickSpan("fast", 1);
    EXPECT_THAT(shownText(window.page().details()), testing::AllOf(HasSubstr("cudaFree"), HasSubstr("slow")));
    EXPECT_EQ(current().run->label(view().scene().annotations.heldBy), "cudaFree");
}

TEST_F(Explaining, ALongFixIsShownWholeAndCopiesAsCode)
{
    openLesson("thrust-streams:par");
    const auto& fix = find<QTextEdit>("fix");
    await("its fix", [&] { return fix.toPlainText().contains("thrust::cuda::par_nosync.on(stream);\n"); });
    EXPECT_EQ(fix.wordWrapMode(), QTextOption::WordWrap);
    EXPECT_LE(std::floor(fix.document()->idealWidth()),
              fix.viewport()->width() + fix.horizontalScrollBar()->maximum());
    EXPECT_LE(fix.document()->size().height(), fix.viewport()->height());
}

TEST_F(Explaining, OneThingAtATimeStandsOut)
{
    click("show:device-free");
    EXPECT_THAT(emphasised(), testing::IsSupersetOf({"cudaFree", "slow"}));
    trigger("criticalPath");
    EXPECT_FALSE(find<QAbstractButton>("show:device-free").isChecked());
    EXPECT_THAT(emphasised(), testing::IsSupersetOf({"slow", "fast"}));

    type("search", "MALLOC", false);
    EXPECT_FALSE(action("criticalPath").isChecked());
    EXPECT_THAT(emphasised(), testing::ElementsAre("cudaMalloc"));
    QTest::keyClick(&view().canvas(), Qt::Key_Escape);
    EXPECT_EQ(chart().sections[0].emphasis, nullptr);
    EXPECT_EQ(window.search().text(), "");
}

TEST_F(Explaining, SearchStepsThroughItsMatchesAndGoesRound)
{
    const auto awaitResult = [this](const char* result) {
        await(result, [&] { return shownText(window.search()) == result; });
    };
    type("search", "fast");
    awaitResult("1 of 10");
    trigger("findNext");
    awaitResult("2 of 10");
    trigger("findPrevious");
    awaitResult("1 of 10");
    trigger("findPrevious");
    awaitResult("10 of 10");
    EXPECT_EQ(current().run->label(view().selection().span), "fast");
    type("search", "nothing of the kind");
    awaitResult("No match");
}

TEST_F(Explaining, PreviewDrawsThePredictionAndTryItRunsTheFix)
{
    const Duration slow = current().run->statistics().wall;
    click("preview:device-free");
    await("the preview", [this] { return chart().sections.size() == 2; });
    EXPECT_EQ(chart().sections[1].run->provenance(), Provenance::Predicted);
    EXPECT_LT(ratio(chart().sections[1].run->statistics().wall, slow), 0.6);

    trigger("backend:model");
    click("try:device-free");
    await("the trial", [this] { return current().prediction != nullptr; });
    awaitIdle();
    EXPECT_EQ(window.draft().workload().knobs.allocation, Allocation::Async) << "as its snippet has it";
    ASSERT_EQ(chart().sections.size(), 2U);
    EXPECT_EQ(chart().sections[1].run->statistics().wall, slow);
    EXPECT_THAT(chart().sections[0].caption.toStdString(),
                testing::ContainsRegex("gains 4[0-9]%, where 4[0-9]% was predicted"));
    EXPECT_EQ(window.page().figures().figures()[0].trend, 1);
    EXPECT_NEAR(ratio(current().run->statistics().wall, current().prediction->statistics().wall), 1, 0.1);
}

TEST_F(Explaining, ATrialIsSetAgainstTheRunThatItFixesAndNotAKeptOne)
{
    const RunNumber slow = current().number;
    openLesson("sandbox:preallocated");
    trigger("pin");
    window.session().setCurrent(slow);
    awaitFindings();
    trigger("backend:model");
    click("try:device-free");
    await("the trial", [this] { return current().prediction != nullptr; });
    awaitIdle();
    EXPECT_EQ(window.session().baseline()->number, slow);
    EXPECT_EQ(window.page().figures().figures()[0].trend, 1);
}

TEST_F(Explaining, AMeasuredRangeHasItsOwnFiguresAndFindings)
{
    // The last nine fast kernels are launched after the slow one has ended.
    view().setMeasured(Viewport{45e6, 200e6});
    const RunPtr& shown = window.page().figures().content().run;
    await("the range's figures", [&] { return shown->statistics().kernels == 9; });
    await("its findings", [this] { return findings().find("measured range") != std::string::npos; });
    view().setMeasured({});
    await("the whole", [&] { return shown->statistics().kernels == 11; });
}

TEST_F(Explaining, TheTablesLeadToTheChart)
{
    window.page().tables().setCurrentIndex(1);
    auto& table = find<TableView>("Kernels");
    table.sortByColumn(1, Qt::DescendingOrder);
    table.setCurrentIndex(table.model()->index(0, 0));
    EXPECT_THAT(emphasised(), testing::ElementsAre("fast"));
    QTest::keyClick(&table, Qt::Key_Return);
    EXPECT_EQ(current().run->label(view().selection().span), "fast");
}

TEST_F(Explaining, ColourByCauseMarksTheWaits)
{
    trigger("colour:cause");
    await("the colours", [this] { return chart().sections[0].causes != nullptr; });
    const CauseColours& colours = *chart().sections[0].causes;
    EXPECT_EQ(colours.names.value(0), "device-free");
    clickSpan("cudaFree");
    EXPECT_EQ(colours.ofSpan.at(indexOf(view().selection().span)), 0);
}

TEST_F(Explaining, PresentationHidesFindingsUntilRevealedAndStillHitsSpans)
{
    trigger("present");
    pass(std::chrono::milliseconds{20});
    EXPECT_GT(view().width(), window.width() - 20);
    trigger("panel:findings");
    pass(std::chrono::milliseconds{20});
    EXPECT_THAT(findings(), Not(HasSubstr("device-free")));
    clickSpan("fast", 1);
    EXPECT_EQ(current().run->label(view().selection().span), "fast");
    EXPECT_THAT(shownText(window.page().details()), Not(HasSubstr("cudaFree")));
    click("reveal");
    pass({});
    EXPECT_THAT(findings(), HasSubstr("device-free"));
    EXPECT_THAT(shownText(window.page().details()), HasSubstr("cudaFree"));
}

TEST_F(Explaining, ALessonOpensOnAFewOfManyWaitsAndShowReturnsThere)
{
    openLesson("thrust-streams:par");
    const auto whole = static_cast<double>(current().run->length().count());
    await("the close-up", [&] { return view().viewport().length() < whole / 10; });
    const Viewport point = view().viewport();
    view().fitAll();
    click("show:host-sync");
    EXPECT_EQ(view().viewport(), point);
    const Trace& trace = current().run->trace();
    const auto isLit = [&](SpanId id) {
        return trace.isBlocked(id) && chart().sections[0].emphasis->covers(id, trace.detailId(id));
    };
    const Finding& finding = window.page().study().insight()->explanation().findings.at(0);
    EXPECT_GT(finding.count, finding.evidence.size());
    EXPECT_EQ(std::ranges::count_if(trace.spanIds(), isLit), finding.count);
}

TEST_F(Explaining, APictureHasTheFindingAndTheUsersNamesWithoutNumbers)
{
    awaitFindings();
    trigger("pin");
    trigger("rename");
    find<QInputDialog>().setTextValue("Frees each time");
    find<QInputDialog>().accept();
    EXPECT_EQ(current().name, "Frees each time");
    EXPECT_THAT(window.page().poster().callout.value().title.toStdString(), HasSubstr("cudaFree"));
    openLesson("malloc-free:async");
    EXPECT_EQ(window.page().poster().chart.sections.at(1).caption, "Frees each time");
}

TEST_F(Explaining, TheSnippetAndWholeTablesAreCopied)
{
    awaitFindings();
    window.findChild<QPushButton*>("copyFix")->click();
    EXPECT_THAT(QGuiApplication::clipboard()->text().toStdString(), HasSubstr("cudaFreeAsync("));
    window.page().tables().setCurrentIndex(1);
    await("the kernels", [this] { return find<TableView>("Kernels").model()->rowCount() == 2; });
    window.findChild<QAction*>("copy:Kernels")->trigger();
    const QStringList lines = QGuiApplication::clipboard()->text().split('\n', Qt::SkipEmptyParts);
    ASSERT_EQ(lines.size(), 3);
    EXPECT_EQ(lines[2].count('\t'), find<TableView>("Kernels").model()->columnCount() - 1);
}

TEST_F(Explaining, TheSelectionsFactsFollowTheTheme)
{
    clickSpan("fast", 1);
    trigger("theme:dark");
    QString markup;
    for (const QLabel* label : window.page().details().findChildren<QLabel*>())
        markup += label->text();
    EXPECT_THAT(markup.toStdString(), HasSubstr(Theme::dark().quietText.name().toStdString()));
}

/// Claims every key. Which a real editor claims depends on the desktop.
class GreedyEditor final : public QLineEdit {
public:
    using QLineEdit::QLineEdit;

    bool event(QEvent* event) override
    {
        if (event->type() != QEvent::ShortcutOverride)
            return QLineEdit::event(event);
        event->accept();
        return true;
    }
};

TEST_F(Explaining, AnEditorKeepsItsOwnKeysButNotTheWindowsShortcuts)
{
    GreedyEditor editor{"text", &window};
    editor.show();
    editor.setFocus();
    QTest::keyClick(&editor, Qt::Key_A, Qt::ControlModifier);
    EXPECT_EQ(editor.selectedText(), "text");
    QTest::keyClick(&editor, Qt::Key_K, Qt::ControlModifier);
    EXPECT_TRUE(action("criticalPath").isChecked());
}

using EveryLesson = WindowTest;

TEST_F(EveryLesson, PlaysThroughTheWorkersPipeIntoTheWindow)
{
    for (const WorkloadFile& lesson : lessons()) {
        const std::string variant = lesson.variant(lesson.slow).name;
        SCOPED_TRACE(lesson.id);
        openLesson(toQt(lesson.id + ':' + variant));
        const RunPtr recording = current().run;
        trigger("run");
        await("the pass", [this] { return current().wasRunHere && !window.isBusy(); });
        awaitFindings();
        EXPECT_EQ(current().run->provenance(), Provenance::Measured);
        EXPECT_EQ(current().run->trace().spanCount(), recording->trace().spanCount());
        EXPECT_EQ(current().run->statistics().wall, recording->statistics().wall);
        EXPECT_THAT(shownText(window.page().findings()), HasSubstr(lesson.cause));
    }
}

TEST_F(EveryLesson, TheCallbackLessonKeepsItsColoursThroughATrial)
{
    openLesson("callback-thread:in-callback");
    awaitFindings();
    click("try:host-callback");
    await("the trial", [this] { return current().prediction != nullptr; });
    awaitIdle();
    EXPECT_EQ(chart().colourBy, ColourBy::Stream);
}

TEST_F(EveryLesson, TheCallbackLessonBringsItsTableForward)
{
    openLesson("callback-thread:in-callback");
    const QAbstractItemModel& table = *find<TableView>("Callbacks").model();
    ASSERT_EQ(table.rowCount(), 2);
    EXPECT_EQ(table.index(0, 2).data(), table.index(1, 2).data()) << "one thread runs both APIs' callbacks";
    EXPECT_EQ(table.index(0, 3).data().toString(), "never");
}

} // namespace
} // namespace streamscope::test

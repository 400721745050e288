#include "app_support/window_fixture.h"
#include "document/qt_text.h"
#include "export/picture.h"
#include "export/report.h"
#include "formats/trace_file.h"
#include "panels/table_view.h"
#include "support/python_loop.h"
#include "timeline/tracks.h"

#include <QTextEdit>

namespace streamscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Lines : public WindowTest {
public:
    Lines()
    {
        const auto file =
            folder.write("train.py", "def step():\n  f()\n  x.item() # <b>own</b>\n  prepare()\n");
        trace = pythonLoop({{"work"}, {.waits = true}, {.pause = 2000}}, file, 2);
        saveTrace(*trace, folder / "run.sscope");
        window.opener().open({fromPath(folder / "run.sscope")});
        await("the file",
              [this] { return current().run && current().run->trace().spanCount() == trace->spanCount(); });
        awaitFindings();
    }

    TracePtr trace;
};

TEST_F(Lines, AFindingShowsItsSourceAsPlainTextAndAReportDoesNot)
{
    EXPECT_THAT(find<QTextEdit>("source").toPlainText().toStdString(),
                HasSubstr("   f()\n3 >   x.item() # <b>own</b>\n"));
    EXPECT_THAT(reportOf(trace, findSteps(*trace), {}, {}, {}), Not(HasSubstr("x.item() #")));
}

TEST_F(Lines, SamplesStandAboveTheirThreadAndAreNamedByTheirLine)
{
    const std::vector<Track> tracks = layOutTracks(chart(), {.height = 600});
    const auto python = std::ranges::find(tracks, "Python", &Track::label);
    ASSERT_NE(python, tracks.end());
    EXPECT_EQ(python[1].label, "thread 1");
    const auto& run = *current().run;
    EXPECT_EQ(run.label(run.trace().rows(python->lane)[0][0]), "step(), train.py:4");
    EXPECT_FALSE(run.has(SpanKind::Overhead));
}

TEST_F(Lines, TheTablePicksOutALinesCalls)
{
    QTabWidget& tabs = window.page().tables();
    for (int tab = 0; tab < tabs.count(); ++tab) {
        if (tabs.tabText(tab) == "Lines")
            tabs.setCurrentIndex(tab);
    }
    const QAbstractItemModel& table = *find<TableView>("Lines").model();
    ASSERT_EQ(table.rowCount(), 3);
    const QString name = table.index(0, 0).data().toString();
    EXPECT_EQ(name, "step(), train.py:3");
    EXPECT_EQ(std::ranges::count(detailsOfRow(*current().run, name), true), 1);
}

TEST(SharedFiles, ShowNoHomeFolder)
{
    HostScript script;
    script.info.title = "python /home/ann/train.py";
    for (int step = 0; step < 2; ++step) {
        script.run(1, 100, "/root/ann.py");
        script.waitForAll("cudaDeviceSynchronize",
                          {.site = script.builder.catalog().intern("f(), /home/ann/lib.so")});
        script.pause(5000, "/Users/ann/data.py(3): load");
    }
    script.run(1, 100);
    script.builder.warn(R"(cannot read C:\Users\ann lee\x)");
    const TracePtr trace = script.finish();
    const std::string svg = pictureSvg(std::array{Pictured{trace}});
    EXPECT_THAT(svg, testing::AllOf(HasSubstr("python ~/train.py"), HasSubstr("~/data.py(3): load")));
    EXPECT_THAT(reportOf(trace, nullptr, svg, {}, {}), Not(testing::ContainsRegex("/ann[/ ]|/root|lee.x")));
}

} // namespace
} // namespace streamscope::test

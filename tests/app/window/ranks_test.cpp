#include "app_support/window_fixture.h"
#include "document/qt_text.h"
#include "panels/rank_map.h"
#include "support/generated_job.h"
#include "timeline/span_colours.h"

#include <QTest>

namespace streamscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class RanksInWindow : public WindowTest {
public:
    RanksInWindow()
    {
        writeJob({.ranks = 12, .jitter = 0, .delay = [](int rank, int) { return rank == 9 ? 20'000 : 0; }},
                 folder / "job");
    }

    void open()
    {
        window.opener().open({fromPath(folder / "job")});
        await("the job", [&] { return current().name == "rank0.json and 11 more"; });
        awaitFindings();
    }

    TimelineView& view() const { return window.page().timeline(); }

    /// Those whose GPU's lanes are drawn.
    std::vector<std::size_t> openRanks() const
    {
        std::vector<std::size_t> ranks;
        const Trace& trace = chart().sections.at(0).run->trace();
        for (const Track& track : view().scene().tracks) {
            if (track.kind == TrackKind::Lane && track.isOnGpu)
                ranks.push_back(
                    indexOf(std::ranges::find(trace.info().processes,
                                              trace.catalog().lane(track.lane).process, &ProcessInfo::id)
                                ->rank));
        }
        return ranks;
    }
};

TEST_F(RanksInWindow, OfSeveralLateRanksOneLeadsTheChart)
{
    writeJob({.ranks = 12,
              .jitter = 0,
              .delay = [](int rank, int) { return rank == 9 || rank == 4 ? 20'000 : 0; }},
             folder / "job");
    open();
    EXPECT_THAT(openRanks().front(), testing::AnyOf(4U, 9U));
    EXPECT_THAT(view().scene().tracks.front().label.toStdString(), HasSubstr("late"));
}

TEST_F(RanksInWindow, AFolderOpensOnTheLateRankAndATypicalOne)
{
    open();
    EXPECT_THAT(openRanks(), ElementsAre(9U, testing::Lt(9U)));
    EXPECT_EQ(view().scene().tracks.back().label, "10 other ranks");
    EXPECT_THAT(shownText(window.page().findings()), HasSubstr("on rank 9"));
    EXPECT_THAT(legendOf(chart(), Theme::light()),
                Contains(testing::Field(&LegendItem::label, "communication")));
}

TEST_F(RanksInWindow, ACellOfTheMapShowsThatRanksCollective)
{
    open();
    auto& map = find<RankMap>("rankMap");
    QTest::mouseClick(&map, Qt::LeftButton, {}, map.rectOf(1, 3).center().toPoint());
    EXPECT_THAT(openRanks(), ElementsAre(9U, testing::_, 1U));
    const Section& section = chart().sections.at(0);
    const SpanId chosen = view().selection().span;
    EXPECT_EQ(chosen, section.ranks()->job->members[1].transfers[3].span);
    EXPECT_EQ(SpanColours(section, *section.run, ColourBy::Kind, Theme::light())
                  .of(chosen, section.run->trace().detailId(chosen)),
              Theme::light().communication.rgb());
    await("the arrow", [&] {
        return view().scene().annotations.heldBy == section.ranks()->job->members[9].transfers[3].span;
    });
}

} // namespace
} // namespace streamscope::test

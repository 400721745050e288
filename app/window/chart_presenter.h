#pragma once

#include "document/pace_finder.h"
#include "export/poster.h"
#include "panels/figures_bar.h"
#include "timeline/timeline_view.h"
#include "window/highlighter.h"

namespace streamscope {

/// Decides what the chart and the figures above it show, and what the study is about: the current run, under
/// it a prediction, and under that the pinned run.
class ChartPresenter final : public QObject {
    Q_OBJECT

public:
    ChartPresenter(const Session& session, Study& study, Highlighter& highlighter, TimelineView& view,
                   FiguresBar& figures);

    /// In Live, passes one after another instead of each from time 0.
    void setScrolling(bool scrolls);
    /// Keeps the axis steady also between one setting of the knobs and the next.
    void setLive(bool live);

    /// The chart as it is on screen, but of whole passes. Only while there is a run.
    Poster poster(bool showsFindings = true) const;

signals:
    /// Some open run's steps are now known.
    void pacesFound();

private:
    void present();
    void study(const RunEntry* entry);
    /// With its pace, or else that of the latest pass that has one.
    Section sectionOf(const RunPtr& run, const RunEntry& entry) const;
    Section mainSection(const RunEntry& entry) const;
    void addLowerSections(std::vector<Section>& sections, const RunEntry& entry) const;
    void showFigures(const RunEntry* entry);
    /// The figures of the setting that the steps ran under, set against the program as written.
    void keepToOneSetting(FiguresBar::Content& content, const RunEntry& entry) const;
    /// A lesson with too many waits to make one out opens on a few of them.
    void openOnThePoint();
    void showWhatIsPreviewed();
    void openOnAStep(const RunEntry& entry);
    bool scrolls(const RunEntry& entry) const;

    const Session& m_session;
    Study& m_study;
    Highlighter& m_highlighter;
    TimelineView& m_view;
    FiguresBar& m_figures;
    PaceFinder m_paces{m_session};
    RunNumber m_studied = RunNumber::None;
    std::string m_source;
    bool m_scrolls = false;
    bool m_isLive = false;
    bool m_awaitsSteps = false;
    bool m_awaitsPoint = false;
    bool m_isPresenting = false;
};

} // namespace streamscope

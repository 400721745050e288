#pragma once

#include "panels/details_panel.h"
#include "panels/findings_panel.h"
#include "panels/lesson_panel.h"
#include "panels/search_bar.h"
#include "panels/tables_panel.h"
#include "window/chart_presenter.h"

class QStackedWidget;

namespace streamscope {

/// The current run: its figures, chart and tables, and beside them its findings and the selected span.
class RunPage final : public QWidget {
    Q_OBJECT

public:
    /// `search` is placed by the caller.
    RunPage(Session& session, const WorkloadDraft& draft, SearchBar& search);
    ~RunPage() override;

    const Study& study() const { return m_study; }
    void setTaken(Taken taken) { m_study.setTaken(taken); }
    TimelineView& timeline() const { return *m_timeline; }
    const FiguresBar& figures() const { return *m_figures; }
    FindingsPanel& findings() const { return *m_findings; }
    const DetailsPanel& details() const { return *m_details; }
    TablesPanel& tables() const { return *m_tables; }
    /// The findings, and what is under them.
    QWidget& side() const { return *m_side; }
    /// As the picture should have it: without findings that are being held back.
    Poster poster() const { return m_presenter.poster(!m_findings->isConcealed()); }
    ChartPresenter& presenter() { return m_presenter; }
    Highlighter& highlighter() { return m_highlighter; }

    void setTheme(const Theme& theme);
    /// A recorded program has been started, and there is no run of it yet.
    void setAwaitsProgram(bool awaits);
    void setColourBy(ColourBy colourBy);
    void goToMatch(bool backwards);
    /// Larger text on the chart, and findings that wait to be revealed.
    void setPresenting(bool presenting);
    bool isPresenting() const { return m_isPresenting; }

signals:
    void fixChosen(const streamscope::Workload& workload, const streamscope::RunPtr& prediction);
    /// On a finding of the user's own program.
    void swapsChosen(streamscope::CauseSet causes);
    void failed(const QString& message);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void layOut();
    void connectHighlights();
    void showHighlight();
    void showFinding(std::optional<FindingKey> finding);
    void showPlaceholder();
    void showSelection();
    /// Asks the study for an answer, where it can give one.
    QString whyNoAnswer(SpanPlace place);
    void revealInScope(SpanId span);
    QString describeRemedy(CauseSet causes) const;
    void tryFixes(CauseSet causes);

    Session& m_session;
    SearchBar& m_search;
    Study m_study;
    Highlighter m_highlighter{m_study};
    TimelineView* m_timeline;
    FiguresBar* m_figures;
    TablesPanel* m_tables;
    FindingsPanel* m_findings;
    DetailsPanel* m_details;
    LessonPanel* m_lesson;
    QStackedWidget* m_corner; ///< Under the findings: the selection, or else the lesson.
    QLabel* m_hint;
    ChartPresenter m_presenter;
    QTimer m_selectionPause;
    bool m_isPresenting = false;
    bool m_hasChosenColours = false;
    QWidget* m_side = nullptr;
    bool m_awaitsProgram = false;
    JobQueue m_searches;
    JobQueue m_trials;
};

} // namespace streamscope

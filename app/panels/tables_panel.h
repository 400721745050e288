#pragma once

#include "document/session.h"
#include "document/study.h"

#include <QTabWidget>

class QLabel;
class QPlainTextEdit;

namespace streamscope {

class RanksPage;
class TableView;
class TotalsPage;

/// Under the chart: the runs, and the kernels, operators, ranges, calls, ranks, streams, callbacks and
/// warnings of the study's scope.
class TablesPanel final : public QTabWidget {
    Q_OBJECT

public:
    TablesPanel(Session& session, const Study& study);

    TableView& runs() const { return *m_runs; }
    /// The user no longer wants a name picked out.
    void clearChoice();
    void showWarnings();
    /// Empties the tab of a recorded program's output, and brings it forward.
    void beginOutput();
    void appendOutput(const QString& text);

signals:
    /// The user wants the spans of this name picked out.
    void nameChosen(const QString& name);
    /// `span` belongs to the study's scope.
    void spanChosen(streamscope::SpanId span);

private:
    void showScope();
    void showWhetherOfRange();
    void showStreams(const RunPtr& run);
    void showCallbacks(const RunPtr& run);

    const Study& m_study;
    TableView* m_runs;
    std::vector<TotalsPage*> m_totals;
    RanksPage* m_ranks;
    TableView* m_streams;
    TableView* m_callbacks;
    TableView* m_warnings;
    QPlainTextEdit* m_output;
    QLabel* m_range;
};

} // namespace streamscope

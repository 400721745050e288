#pragma once

#include "document/insight.h"

#include <QWidget>

class QLabel;

namespace streamscope {

class RankMap;
class TableView;

/// Each rank's budget, beside a map of who waited in which step.
class RanksPage final : public QWidget {
    Q_OBJECT

public:
    RanksPage();

    void showScope(ScopePtr scope);
    bool hasRanks() const { return m_pace != nullptr; }

signals:
    /// A collective that shows a rank's waiting or lateness, with the id that it has in the scope's whole.
    void spanChosen(streamscope::SpanId span);

private:
    void choose(std::uint32_t member, std::size_t step);

    TableView* m_table;
    RankMap* m_map;
    QLabel* m_verdict;
    ScopePtr m_scope;
    PacePtr m_pace; ///< It has ranks, or is null.
};

} // namespace streamscope

#pragma once

#include "document/study.h"
#include "timeline/chart.h"

namespace streamscope {

/// What stands out on the chart, one thing at a time, and the colours of the causes.
class Highlighter final : public QObject {
    Q_OBJECT

public:
    struct Matches {
        QString text;
    };
    struct Name {
        QString label;
    };
    struct CriticalPath {};
    /// A finding stands for its waits.
    using Highlight = std::variant<std::monostate, Matches, Name, FindingKey, CriticalPath>;

    explicit Highlighter(const Study& study);

    const Highlight& highlight() const { return m_highlight; }
    void setHighlight(Highlight highlight);
    void setColoursCauses(bool colours);
    /// Whether it can only be drawn on a run that has been explained.
    bool needsInsight() const;

    /// Gives a section its emphasis and colours.
    void apply(Section& section);

signals:
    void changed();

private:
    std::shared_ptr<const Emphasis> emphasisOn(const Run& run) const;
    void colourCauses();

    const Study& m_study;
    Highlight m_highlight;
    bool m_coloursCauses = false;
    Section m_emphasised; ///< The last answers, each with the run that it is for.
    Section m_coloured;
    JobQueue m_jobs;
};

} // namespace streamscope

#pragma once

#include "document/run.h"
#include "timeline/viewport.h"

#include <set>

// What a timeline shows, apart from where it is looking. The window and the pictures draw the same.
namespace streamscope {

enum class ColourBy : std::uint8_t { Kind, Stream, Name, Cause };
constexpr auto namesOf(ColourBy)
{
    return nameList("Kind", "Stream", "Name", "Cause");
}

/// Spans that stand out while the rest fade: search results, a finding's evidence, the critical path.
struct Emphasis {
    static Emphasis ofSpans(const Trace& trace, std::span<const SpanId> chosen);
    /// The spans whose label or full name holds `text`, in any letter case.
    static Emphasis ofMatches(const Run& run, const QString& text);

    static Emphasis ofLabel(const Run& run, const QString& label);

    bool covers(SpanId span, DetailId detail) const
    {
        return (indexOf(detail) < details.size() && details[indexOf(detail)]) ||
               (indexOf(span) < spans.size() && spans[indexOf(span)]);
    }

    std::vector<bool> details;
    std::vector<bool> spans;
    /// The same spans where they are few: each is then drawn, however short.
    std::vector<SpanId> few;
};

struct CauseColours {
    static constexpr std::uint8_t none = 0xff;

    QStringList names;
    std::vector<std::uint8_t> ofSpan; ///< Indexes `names`.
};

/// One run's lanes. A chart stacks its sections on one time axis.
struct Section {
    RunPtr run;
    QString caption; ///< Shown above its lanes when there are several sections.
    /// The pass before a running one. It stays where the running one has not yet reached.
    RunPtr afterglow;
    std::shared_ptr<const Emphasis> emphasis;
    std::shared_ptr<const CauseColours> causes;
    /// What its figures are of, and its steps whatever those are of. In Live both are of an earlier pass.
    /// Null until they have been found.
    PacePtr pace;
    PacePtr steady;

    /// With as much of its pace as has been found.
    static Section of(const RunPtr& run, QString caption, Taken taken = Taken::SteadySteps);
    const Steps* steps() const { return steady ? steady->steps().get() : nullptr; }
    const RankTimes* ranks() const { return pace ? pace->ranks() : nullptr; }
};

/// Kernels is the count of those that are running.
enum class LaneSort : std::uint8_t { Host, Streams, Kernels, Memory };
constexpr auto namesOf(LaneSort)
{
    return nameList("host", "streams", "kernels", "memory");
}

/// What the user has done to lanes and groups. Their keys hold from run to run.
struct LaneArrangement {
    std::set<QString> hidden;
    std::map<QString, bool> collapsed;
    std::map<QString, QStringList> order; ///< For each group, its lanes' keys.
    std::set<LaneSort> omitted;
    bool isPlain = false;  ///< For a page: a lab run's groups have no headings, and a job has two ranks open.
    bool foldsMany = true; ///< Of many processes or many lanes, only a few start open, and no idle thread.
};

struct Chart {
    std::vector<Section> sections;
    LaneArrangement lanes;
    ColourBy colourBy = ColourBy::Kind;

    /// The longest of its runs.
    Duration length() const;
    /// Whether a view has little but the first section's steady steps.
    bool isWithinSteps(Viewport view) const;
    /// Whether its runs have the same provenance and GPU.
    bool hasOneSource() const;
    /// The first section's, or null.
    const Steps* steps() const { return sections.empty() ? nullptr : sections.front().steps(); }
    /// Moves each lower section that has steps, so that one of them begins with this step of the first: the
    /// same step of a prediction, and a typical one of another run. Without a step it moves them back.
    /// Returns the time of the longest step that now begins there.
    Duration lineUp(std::optional<std::size_t> step);
    /// Gives the lower sections the figures for a step of the first one's size. Slow. Throws Cancelled.
    void matchSteps(const std::stop_token& stop = {});
};

struct SpanPlace {
    std::size_t section = 0;
    SpanId span = SpanId::None;

    explicit operator bool() const { return span != SpanId::None; }
    friend bool operator==(SpanPlace, SpanPlace) = default;
};

} // namespace streamscope

#include "document/span_facts.h"

#include "document/qt_text.h"
#include "formats/shown_paths.h"
#include "trace/arguments.h"
#include "trace/labels.h"
#include "trace/operators.h"
#include "trace/stacks.h"

#include <QRegularExpression>

namespace streamscope {
namespace {

struct Unit {
    std::int64_t nanoseconds;
    int digits;
    const char* name;
};

Unit unitReachedBy(Duration time)
{
    constexpr auto units =
        std::to_array<Unit>({{1'000'000'000, 9, "s"}, {1'000'000, 6, "ms"}, {1'000, 3, "µs"}});
    for (const Unit& unit : units) {
        if (std::abs(time.count()) >= unit.nanoseconds)
            return unit;
    }
    return {1, 0, "ns"};
}

QString extentText(Extent3 extent)
{
    if (extent.y <= 1 && extent.z <= 1)
        return grouped(extent.x);
    return QString{"%1 × %2 × %3"}.arg(extent.x).arg(extent.y).arg(extent.z);
}

void addLaunchShape(std::vector<Fact>& facts, const LaunchShape& shape)
{
    if (shape.grid.count() > 0)
        facts.push_back({"Grid", extentText(shape.grid) +
                                     (shape.grid.count() == 1 ? " block of " : " blocks of ") +
                                     extentText(shape.block) + " threads"});
    if (shape.registersPerThread > 0)
        facts.push_back({"Registers", QString::number(shape.registersPerThread) + " a thread"});
    if (shape.sharedMemory > Bytes{})
        facts.push_back({"Shared memory", toQt(shape.sharedMemory) + " a block"});
}

void addTransfer(std::vector<Fact>& facts, const SpanDetail& detail, Duration length)
{
    if (detail.bytes > Bytes{}) {
        QString size = toQt(detail.bytes);
        if (isGpuWork(detail.kind) && length > Duration{}) {
            const double gigabytesPerSecond =
                static_cast<double>(detail.bytes.count()) / static_cast<double>(length.count());
            size +=
                " at " + QString::number(gigabytesPerSecond, 'f', gigabytesPerSecond < 10 ? 2 : 1) + " GB/s";
        }
        facts.push_back({"Size", size});
    }
    if (detail.source != MemoryKind::Unknown || detail.destination != MemoryKind::Unknown)
        facts.push_back({"Memory", toQt(nameOf(detail.source)) + " → " + toQt(nameOf(detail.destination))});
}

void addCollective(std::vector<Fact>& facts, const Run& run, SpanId span)
{
    const PacePtr pace = run.pace();
    if (!pace || pace->ranks() == nullptr)
        return;
    const Job& job = *pace->ranks()->job;
    const std::optional<TransferRef> own = job.find(run.trace(), span);
    if (!own || job[*own].collective == noIndex)
        return;
    const Collective& collective = job.collectives[job[*own].collective];
    facts.push_back(
        {"Collective", toQt(job.kindOf(*own).text() + " on " + counted(collective.partCount, "rank"))});
    facts.push_back(
        {"Arrived last", "rank " + QString::number(indexOf(job.members[collective.last.member].rank))});
    facts.push_back({"Waiting", toQt(job[*own].waiting())});
    facts.push_back({"Moving data", toQt(job[*own].moving())});
}

void addArguments(std::vector<Fact>& facts, const Trace& trace, SpanId span, const QString& indent = {})
{
    for (const auto& [name, value] : argumentsIn(trace.catalog().string(trace.detail(span).arguments)))
        facts.push_back({indent + toQt(name), printable(value)});
}

/// Work without arguments of its own shows its operator's, indented under it.
void addOperator(std::vector<Fact>& facts, const Trace& trace, SpanId span)
{
    const SpanId launcher = launcherOf(trace, span);
    if (const std::string_view name = operatorName(trace, span, launcher); !name.empty())
        facts.push_back({"Operator", printable(name)});
    if (launcher != SpanId::None && isGpuWork(trace.kind(span)) &&
        trace.detail(span).arguments == StringId::Empty)
        addArguments(facts, trace, launcher, "  ");
}

void addStack(std::vector<Fact>& facts, const Catalog& catalog, const SpanDetail& detail)
{
    constexpr std::size_t mostCallers = 4;
    if (detail.site == StringId::Empty)
        return;
    facts.push_back(
        {isSample(detail) ? "Line" : "Called from", printable(shortSite(catalog.string(detail.site)))});
    const std::vector<SourceFrame> frames = stackOf(catalog, detail).frames;
    for (const SourceFrame& frame : frames | std::views::drop(1) | std::views::take(mostCallers))
        facts.push_back({"  inside", printable(shortSite(frame.text()))});
    if (!frames.empty())
        facts.push_back({"File", printable(frames.front().file)});
}

void addOrigin(std::vector<Fact>& facts, const Run& run, SpanId span)
{
    const Trace& trace = run.trace();
    if (const SpanId call = trace.callOf(span); call != SpanId::None) {
        facts.push_back({"Issued by", run.label(call)});
        if (trace.start(span) > trace.end(call))
            facts.push_back({"Queued for", toQt(trace.start(span) - trace.end(call))});
    }
    if (const auto work = trace.workOf(span); !work.empty())
        facts.push_back(
            {"Issued", work.size() == 1 ? run.label(work[0]) : toQt(counted(work.size(), "operation"))});
    if (const LaneId stream = trace.streamOf(span); stream != LaneId::None) {
        const Lane& lane = trace.catalog().lane(stream);
        QString text = printable(laneLabel(lane));
        if (lane.flavour != StreamFlavour::Unknown && lane.flavour != StreamFlavour::LegacyDefault)
            text += ", " + toQt(nameOf(lane.flavour));
        if (lane.priority != 0)
            text += ", priority " + QString::number(lane.priority);
        facts.push_back({"Stream", text});
    }
}

} // namespace

std::vector<Fact> factsOf(const Run& run, SpanId span)
{
    const Trace& trace = run.trace();
    const SpanDetail& detail = trace.detail(span);
    const Duration length = trace.time(span).length();
    constexpr auto qualifiers = nameList("", ", approximately", " so far");
    std::vector<Fact> facts{
        {"Duration", exactTime(length) + toQt(qualifiers.at(indexOf(trace.certainty(span))))},
        {"Start", exactTime(trace.start(span) - run.origin())}};
    addTransfer(facts, detail, length);
    addCollective(facts, run, span);
    addOperator(facts, trace, span);
    addArguments(facts, trace, span);
    addLaunchShape(facts, detail.shape);
    addOrigin(facts, run, span);
    addStack(facts, trace.catalog(), detail);
    if (!trace.lane(span).isStream())
        facts.push_back({"Thread id", QString::number(trace.lane(span).number).remove('-')});
    if (detail.channel != ChannelId::Unknown)
        facts.push_back({"Hardware queue", QString::number(indexOf(detail.channel))});
    if (detail.graph != 0)
        facts.push_back({"Graph", QString::number(detail.graph)});
    if (trace.correlation(span) != Correlation::None)
        facts.push_back({"Correlation", QString::number(indexOf(trace.correlation(span)))});
    return facts;
}

QString whereAndWhat(const Run& run, SpanId span)
{
    const Trace& trace = run.trace();
    if (isSample(trace.detail(span)))
        return "sampled pause in " + printable(laneLabel(trace.lane(span)));
    return (trace.isBlocked(span) ? "blocked call" : toQt(nameOf(trace.kind(span)))) + " on " +
           printable(laneLabel(trace.lane(span)));
}

QString factsHtml(std::span<const Fact> facts, const QString& nameColour)
{
    // One long word, such as an operator's name, would push every value past the edge of a side panel.
    static const QRegularExpression longWord{"(\\S{16})(?=\\S{6})"};
    QString html = "<table cellspacing='0' cellpadding='1'>";
    for (const Fact& fact : facts) {
        html +=
            QString{
                "<tr><td style='color: %1; white-space: pre; padding-right: 12px'>%2</td><td>%3</td></tr>"}
                .arg(nameColour, fact.name.toHtmlEscaped(),
                     QString{fact.value}.replace(longWord, "\\1\u200b").toHtmlEscaped());
    }
    return html + "</table>";
}

QString exactTime(Duration time)
{
    return exactTime(time, time);
}

QString exactTime(Duration time, Duration largest)
{
    const Unit unit = unitReachedBy(largest);
    const std::int64_t size = std::abs(time.count());
    QString text = (time < Duration{} ? "−" : "") + QString::number(size / unit.nanoseconds);
    if (size % unit.nanoseconds != 0) {
        text += '.' + QString::number(size % unit.nanoseconds).rightJustified(unit.digits, '0');
        while (text.endsWith('0'))
            text.chop(1);
    }
    return text + ' ' + unit.name;
}

} // namespace streamscope

#include "explain/words/library_lines.h"

namespace streamscope {
namespace {

struct Calls {
    double time = 0;
    std::size_t runs = 0; ///< Of the most frequent call, so that a copy and its wait count once.

    void add(const Calls& more)
    {
        time += more.time;
        runs = std::max(runs, more.runs);
    }
};

struct CallsAtLine {
    SourceFrame frame;
    Calls calls;
};

/// A finding's calls at its own line, by their function and stack.
std::map<DetailId, Calls> callsAtSite(const Words& words)
{
    const Trace& trace = *words.graph.trace;
    std::map<DetailId, Calls> calls;
    for (const CommandIndex index : words.calls) {
        const CallNode& call = words.graph.calls[index];
        if (call.span == SpanId::None ||
            trace.catalog().string(trace.detail(call.span).site) != words.finding.site)
            continue;
        Calls& alike = calls[trace.detailId(call.span)];
        alike.time += static_cast<double>(call.time.length().count());
        ++alike.runs;
    }
    return calls;
}

std::vector<CallsAtLine> libraryLinesOf(const Words& words)
{
    const Catalog& catalog = words.graph.trace->catalog();
    std::map<std::string, CallsAtLine> byText;
    Calls inLibraries;
    Calls elsewhere;
    for (const auto& [detail, calls] : callsAtSite(words)) {
        const std::optional<SourceFrame> frame = stackOf(catalog, catalog.detail(detail)).library;
        (frame ? inLibraries : elsewhere).add(calls);
        if (frame)
            byText.try_emplace(frame->text(), CallsAtLine{*frame}).first->second.calls.add(calls);
    }
    std::vector<CallsAtLine> lines;
    if (inLibraries.time <= elsewhere.time)
        return lines;
    // One that runs once beside a loop is the library's summing up.
    std::ranges::copy_if(
        byText | std::views::values, std::back_inserter(lines), [&](const CallsAtLine& line) {
            return line.calls.runs > 1 || line.calls.time * tolerance::muchLonger >= inLibraries.time;
        });
    std::ranges::stable_sort(lines, std::greater{}, [](const CallsAtLine& line) { return line.calls.time; });
    return lines;
}

} // namespace

void mentionLibrary(Words& words)
{
    constexpr std::size_t mostLines = 3;
    if (words.command == noIndex || words.graph.startsCuda(words.command))
        return;
    const std::vector<CallsAtLine> lines = libraryLinesOf(words);
    std::string places;
    for (const CallsAtLine& line : lines | std::views::take(mostLines)) {
        words.finding.libraryLines.push_back(line.frame);
        const SourceFrame shown{std::string{pathInPackages(line.frame.file)}, line.frame.line,
                                line.frame.function};
        places += (places.empty() ? "" : "; ") + shown.text();
    }
    if (!places.empty())
        words.finding.advice +=
            fmt::format(" Here a library does it, so look for an option that avoids {}.", places);
}

} // namespace streamscope

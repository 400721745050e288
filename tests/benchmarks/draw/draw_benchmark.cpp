// A full-view frame of the timeline beside QCustomPlot's stock way, an item for each span: 1920 x 1080,
// 32 lanes, interleaved rounds, CPU time. Also the heap that a trace takes once it is ready to draw.
// Usage: bench-draw [MILLIONS OF SPANS]... Exit status 1 where a figure is over its budget.
#include "app_support/sample_runs.h"
#include "app_support/test_application.h"
#include "base/quantities.h"
#include "timeline/timeline_view.h"

#include <qcustomplot.h>

#include <malloc.h>

#include <ctime>

namespace streamscope::test {
namespace {

constexpr QSize frameSize{1920, 1080};
constexpr int lanes = 32;
constexpr std::size_t stockSpans = 50'000;
constexpr int rounds = 15;
constexpr double mostBytesEach = 48;

Duration cpuTime()
{
    return std::chrono::microseconds{std::clock()};
}

double heapInUse()
{
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

Duration timed(const std::function<void()>& action)
{
    const Duration start = cpuTime();
    action();
    return cpuTime() - start;
}

Duration medianOf(std::vector<Duration> times)
{
    std::ranges::sort(times);
    return times[times.size() / 2];
}

/// As quick as stock items get: no outline, no antialiasing, no labels.
void addStockItems(QCustomPlot& plot)
{
    const TracePtr trace = randomKernels(stockSpans, lanes, 1);
    for (const SpanId span : trace->spanIds()) {
        const auto lane = static_cast<double>(indexOf(trace->laneId(span)));
        auto* item = new QCPItemRect{&plot};
        item->topLeft->setCoords(static_cast<double>(nanosecondsOf(trace->start(span))), lane + 0.9);
        item->bottomRight->setCoords(static_cast<double>(nanosecondsOf(trace->end(span))), lane + 0.1);
        item->setAntialiased(false);
        item->setPen(Qt::NoPen);
        item->setBrush(Theme::light().kernel);
    }
    plot.xAxis->setRange(0, static_cast<double>(nanosecondsOf(trace->extent().end)));
    plot.yAxis->setRange(0, lanes);
    plot.resize(frameSize);
    plot.show();
}

bool measure(QCustomPlot& stock, std::size_t spans)
{
    const double heapBefore = heapInUse();
    RunPtr run;
    const TracePtr trace = randomKernels(spans, lanes, 2);
    const Duration preparing = timed([&] { run = makeRun(trace, Arrival::Opened); });
    const double bytesEach = (heapInUse() - heapBefore) / static_cast<double>(spans);

    TimelineView view;
    view.canvas().setFixedSize(frameSize);
    view.show();
    view.setSections({{.run = run}}, AxisMode::Fit);
    QApplication::processEvents();
    if (view.chartGeometry().visibleTracks().size() < lanes)
        throw Error("not every lane is in view");

    std::vector<Duration> theirs;
    std::vector<Duration> whole;
    std::vector<Duration> zoomed;
    for (int round = 0; round < rounds; ++round) {
        theirs.push_back(timed([&] { stock.replot(QCustomPlot::rpQueuedRefresh); }));
        view.fitAll();
        whole.push_back(timed([&] { view.drawNow(); }));
        view.setViewport(view.viewport().zoomed(std::pow(0.4, round + 1), 0.5));
        zoomed.push_back(timed([&] { view.drawNow(); }));
    }
    const double share = ratio(medianOf(whole), medianOf(theirs));
    const double budget = spans <= 10'000'000 ? 1.0 / 3 : 0.5;
    const bool isWithin = share <= budget && bytesEach <= mostBytesEach;
    fmt::print("{:>10}{:>12}{:>14}{:>8.2f}{:>8.2f}{:>14}{:>14.1f}{:>12}{}\n", spans,
               formatDuration(medianOf(whole)), formatDuration(medianOf(theirs)), share, budget,
               formatDuration(std::ranges::max(zoomed)), bytesEach, formatDuration(preparing),
               isWithin ? "" : "  OVER");
    std::fflush(stdout);
    return isWithin;
}

} // namespace
} // namespace streamscope::test

int main(int count, char** arguments)
{
    using namespace streamscope;
    try {
        const test::TestApplication application;
        std::vector<std::string_view> millions{arguments + 1, arguments + count};
        if (millions.empty())
            millions = {"10", "50"};
        QCustomPlot stock;
        test::addStockItems(stock);
        fmt::print("{:>10}{:>12}{:>14}{:>8}{:>8}{:>14}{:>14}{:>12}\n", "spans", "full view", "50,000 stock",
                   "share", "budget", "slowest zoom", "bytes a span", "preparing");
        bool isWithin = true;
        for (const std::string_view size : millions)
            isWithin = test::measure(stock, parseInteger(size, 1, 1000) * 1'000'000) && isWithin;
        return isWithin ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "bench-draw: %s\n", error.what());
        return 3;
    }
}

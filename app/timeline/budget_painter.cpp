#include "timeline/budget_painter.h"

#include "document/qt_text.h"
#include "formats/overview_report.h"

#include <QPainter>

namespace streamscope {
namespace {

constexpr std::size_t mostGpusListed = 8;
constexpr std::size_t mostRows = 4;
constexpr double keyHeight = 16;
constexpr double rowHeight = 13;
constexpr double columnGap = 12;
constexpr double swatch = 8;
constexpr auto parts =
    std::array{BudgetPart::Compute, BudgetPart::Communication, BudgetPart::Copy, BudgetPart::Idle};
constexpr auto partNames = std::array{"compute", "communication", "copies", "idle"};

BudgetBars::Bar barOf(const QString& label, const auto& budget)
{
    BudgetBars::Bar bar{label};
    std::ranges::transform(parts, bar.shares.begin(),
                           [&budget](BudgetPart part) { return budget.shareOf(part); });
    return bar;
}

/// The terminal's rounding, which takes a half to the even number.
QString shareText(double share)
{
    return toQt(fmt::format("{:.0f}%", share * 100));
}

void paintBar(QPainter& canvas, ChartPainter& painter, const Theme& theme, const BudgetBars::Bar& bar,
              const QRectF& rect, bool hasFigures)
{
    const QFont font = appFont(10);
    double before = 0;
    for (const BudgetPart part : parts) {
        const double share = bar.shares.at(indexOf(part));
        QRectF piece = rect;
        piece.setLeft(std::round(rect.left() + before * rect.width()));
        before += share;
        piece.setRight(std::round(rect.left() + before * rect.width()));
        canvas.fillRect(piece, theme.of(part));
        if (hasFigures && QFontMetricsF{font}.horizontalAdvance(shareText(share)) + 2 <= piece.width())
            painter.paintText(piece, shareText(share), font, textOn(theme.of(part)), Qt::AlignHCenter);
    }
}

} // namespace

BudgetBars::BudgetBars(const Overview& overview)
{
    const std::vector<GpuBudget> listed = listedBudgets(overview, mostGpusListed);
    if (listed.size() < overview.budget.size())
        m_bars.push_back(barOf(QString{"Mean of %1"}.arg(overview.budget.size()), overview));
    for (const GpuBudget& gpu : listed)
        m_bars.push_back(barOf(toQt(gpuLabel(gpu)), gpu));
}

std::size_t BudgetBars::columns() const
{
    return m_bars.size() > mostRows ? 2 : 1;
}

std::size_t BudgetBars::rows() const
{
    return (m_bars.size() + columns() - 1) / columns();
}

double BudgetBars::height() const
{
    return std::max(leastHeight, keyHeight + 2 + rowHeight * static_cast<double>(rows()));
}

double BudgetBars::widthIn(double room) const
{
    if (m_bars.empty())
        return 0;
    const auto count = static_cast<double>(columns());
    return std::clamp(room, m_bars.size() == 1 ? 190 : 100 + 180 * count, 100 + 340 * count);
}

void BudgetBars::paint(QPainter& canvas, ChartPainter& painter, const Theme& theme, const QRectF& rect) const
{
    if (m_bars.empty())
        return;
    paintKey(canvas, painter, theme, {rect.topLeft(), QSizeF{rect.width(), keyHeight}});
    if (m_bars.size() == 1) {
        paintBar(canvas, painter, theme, m_bars.front(), {rect.left(), rect.top() + 22, rect.width(), 14},
                 false);
        return;
    }
    const QFont font = appFont(10);
    double indent = 0;
    for (const Bar& bar : m_bars)
        indent = std::max(indent, std::ceil(QFontMetricsF{font}.horizontalAdvance(bar.label)) + 6);
    const double stride = (rect.width() + columnGap) / static_cast<double>(columns());
    for (std::size_t index = 0; index < m_bars.size(); ++index) {
        const std::size_t column = index / rows();
        const QRectF row{rect.left() + stride * static_cast<double>(column),
                         rect.top() + keyHeight + 2 + rowHeight * static_cast<double>(index % rows()),
                         stride - columnGap, rowHeight - 1};
        painter.paintText(row, m_bars[index].label, font, theme.quietText);
        paintBar(canvas, painter, theme, m_bars[index], row.adjusted(indent, 0, 0, 0), true);
    }
}

void BudgetBars::paintKey(QPainter& canvas, ChartPainter& painter, const Theme& theme, QRectF line) const
{
    constexpr double leastShown = 0.005;
    constexpr double gap = 9;
    const QFont font = appFont(11);
    struct Item {
        BudgetPart part;
        double share;
        QString text;
    };
    std::vector<Item> items;
    for (const BudgetPart part : parts) {
        double share = 0;
        for (const Bar& bar : m_bars)
            share = std::max(share, bar.shares.at(indexOf(part)));
        if (share >= leastShown)
            items.push_back(
                {part, share,
                 partNames.at(indexOf(part)) + (m_bars.size() == 1 ? ' ' + shareText(share) : QString{})});
    }
    const auto needed = [&] {
        double sum = -gap;
        for (const Item& item : items)
            sum += swatch + 3 + QFontMetricsF{font}.horizontalAdvance(item.text) + gap;
        return sum;
    };
    while (items.size() > 1 && needed() > line.width())
        items.erase(std::ranges::min_element(items, {}, &Item::share));
    for (const Item& item : items) {
        canvas.fillRect(QRectF{std::round(line.left()), line.center().y() - swatch / 2, swatch, swatch},
                        theme.of(item.part));
        line.adjust(swatch + 3, 0, 0, 0);
        line.adjust(painter.paintText(line, item.text, font, theme.quietText) + gap, 0, 0, 0);
    }
}

} // namespace streamscope

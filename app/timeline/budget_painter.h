#pragma once

#include "timeline/chart_painter.h"

namespace streamscope {

/// Where each GPU's time went: a key, and under it a bar for each. Past eight GPUs, the mean, the busiest and
/// the idlest. The same above the chart and in a picture.
class BudgetBars {
public:
    static constexpr double leastHeight = 42;

    BudgetBars() = default;
    explicit BudgetBars(const Overview& overview);

    struct Bar {
        QString label;
        std::array<double, enumNames<BudgetPart>.size()> shares{};
    };
    std::span<const Bar> bars() const { return m_bars; }

    double height() const;
    /// As much of `room` as it can use, or more if it must. 0 without bars.
    double widthIn(double room) const;
    void paint(QPainter& canvas, ChartPainter& painter, const Theme& theme, const QRectF& rect) const;

private:
    std::size_t columns() const;
    std::size_t rows() const;
    void paintKey(QPainter& canvas, ChartPainter& painter, const Theme& theme, QRectF line) const;

    std::vector<Bar> m_bars;
};

} // namespace streamscope

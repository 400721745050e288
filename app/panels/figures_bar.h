#pragma once

#include "document/figures.h"
#include "timeline/row_painter.h"

#include <QWidget>

namespace streamscope {

/// Above the chart: what the run is, where it comes from, and its figures. It is painted rather than made of
/// labels, so that figures which change sixty times a second lay nothing out.
class FiguresBar final : public QWidget {
public:
    struct Content {
        RunPtr run; ///< Null for nothing.
        QString title;
        QString status; ///< "live, pass 412".
        RunPtr baseline;
        QString baselineName;
    };

    FiguresBar();

    void setContent(Content content);
    void setMagnification(double magnification);
    const Content& content() const { return m_content; }
    std::span<const Figure> figures() const { return m_figures; }

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QRectF rectOf(std::size_t figure) const;

    Content m_content;
    std::vector<Figure> m_figures;
    LabelCache m_labels;
    double m_magnification = 1;
};

} // namespace streamscope

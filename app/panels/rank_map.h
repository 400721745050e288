#pragma once

#include "document/pace.h"

#include <QImage>
#include <QWidget>

namespace streamscope {

/// Ranks by steps: how much of each step each rank waited for the others, and which of them was late.
class RankMap final : public QWidget {
    Q_OBJECT

public:
    RankMap();

    /// It has ranks, or is null.
    void setPace(PacePtr pace);
    QRectF rectOf(std::uint32_t member, std::size_t step) const;

signals:
    void cellChosen(std::uint32_t member, std::size_t step);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    struct Cell {
        std::uint32_t member = 0;
        std::size_t step = 0;
    };

    QRectF cells() const;
    std::optional<Cell> cellAt(QPointF point) const;
    QString textOf(Cell cell) const;
    void shade();
    void paintLabels(QPainter& painter) const;

    PacePtr m_pace;
    QImage m_shades;
};

} // namespace streamscope

#include "panels/rank_map.h"

#include "document/qt_text.h"
#include "panels/look.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace streamscope {
namespace {

constexpr QMarginsF margins{40, 4, 10, 20};
constexpr std::size_t mostColumns = 1024;
constexpr double leastLabelHeight = 13;

Duration lengthOf(const Pace& pace, std::size_t step)
{
    return pace.steps() ? pace.steps()->steady[step].time.length() : pace.overview.wall.length();
}

} // namespace

RankMap::RankMap()
{
    setObjectName("rankMap");
    setAccessibleName("Waiting of each rank in each step");
    setMinimumWidth(200);
}

void RankMap::setPace(PacePtr pace)
{
    m_pace = std::move(pace);
    shade();
}

/// Where steps share a column, it shows the longest wait.
void RankMap::shade()
{
    update();
    if (!m_pace)
        return;
    const RankTimes& ranks = *m_pace->ranks();
    const std::size_t steps = ranks.lateInSteps.size();
    const std::size_t columns = std::min(steps, mostColumns);
    m_shades =
        QImage{static_cast<int>(columns), static_cast<int>(ranks.members.size()), QImage::Format_RGB32};
    constexpr int levels = 64;
    std::array<QRgb, levels + 1> palette{};
    for (std::size_t level = 0; level < palette.size(); ++level)
        palette.at(level) =
            mixed(appTheme().kernel, appTheme().stripe, static_cast<double>(level) / levels).rgb();
    for (int row = 0; const std::vector<Duration>& waits : ranks.waitingInSteps) {
        std::vector<double> shares(columns);
        for (std::size_t step = 0; step < steps; ++step) {
            double& share = shares[step * columns / steps];
            share = std::clamp(ratio(waits[step], lengthOf(*m_pace, step)), share, 1.0);
        }
        for (int column = 0; const double share : shares)
            m_shades.setPixel(column++, row, palette.at(std::lround(share * levels)));
        ++row;
    }
}

QRectF RankMap::cells() const
{
    return QRectF{rect()}.marginsRemoved(margins);
}

QRectF RankMap::rectOf(std::uint32_t member, std::size_t step) const
{
    const RankTimes& ranks = *m_pace->ranks();
    const QSizeF size{cells().width() / static_cast<double>(ranks.lateInSteps.size()),
                      cells().height() / static_cast<double>(ranks.members.size())};
    return {cells().topLeft() + QPointF{size.width() * static_cast<double>(step), size.height() * member},
            size};
}

std::optional<RankMap::Cell> RankMap::cellAt(QPointF point) const
{
    if (!m_pace || !cells().contains(point))
        return std::nullopt;
    const RankTimes& ranks = *m_pace->ranks();
    const QRectF first = rectOf(0, 0);
    const auto placeOf = [](double cells, std::size_t count) {
        return std::min(static_cast<std::size_t>(cells), count - 1);
    };
    const std::size_t step = placeOf((point.x() - first.left()) / first.width(), ranks.lateInSteps.size());
    // Among hundreds of ranks a row is thinner than the late one's mark.
    if (const std::uint32_t late = ranks.lateInSteps[step];
        late != noIndex && std::abs(rectOf(late, step).center().y() - point.y()) < 3)
        return Cell{late, step};
    return Cell{
        static_cast<std::uint32_t>(placeOf((point.y() - first.top()) / first.height(), ranks.members.size())),
        step};
}

QString RankMap::textOf(Cell cell) const
{
    const RankTimes& ranks = *m_pace->ranks();
    const QString where = QString{"Rank %1%2"}
                              .arg(indexOf(ranks.rankOf(cell.member)))
                              .arg(m_pace->steps() ? ", step " + QString::number(cell.step + 1) : "");
    return where +
           (ranks.lateInSteps[cell.step] == cell.member
                ? " kept the others waiting."
                : " waited " + toQt(ranks.waitingInSteps[cell.member][cell.step]) + " for other ranks.");
}

bool RankMap::event(QEvent* event)
{
    if (event->type() == QEvent::StyleChange)
        shade();
    const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<const QHelpEvent*>(event) : nullptr;
    if (help == nullptr)
        return QWidget::event(event);
    const std::optional<Cell> cell = cellAt(help->pos());
    QToolTip::showText(help->globalPos(), cell ? textOf(*cell) : QString{}, this);
    return true;
}

void RankMap::mousePressEvent(QMouseEvent* event)
{
    if (const std::optional<Cell> cell = cellAt(event->position()))
        emit cellChosen(cell->member, cell->step);
}

void RankMap::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter{this};
    painter.fillRect(rect(), appTheme().canvas);
    if (!m_pace)
        return;
    const RankTimes& ranks = *m_pace->ranks();
    painter.drawImage(cells(), m_shades);
    const std::size_t stride = ranks.lateInSteps.size() / mostColumns + 1;
    for (std::size_t step = 0; step < ranks.lateInSteps.size(); step += stride) {
        if (ranks.lateInSteps[step] == noIndex)
            continue;
        const QRectF cell = rectOf(ranks.lateInSteps[step], step);
        const double thicker = std::max(3 - cell.height(), 0.0) / 2;
        painter.fillRect(cell.adjusted(0, -thicker, std::max(1 - cell.width(), 0.0), thicker),
                         appTheme().worse);
    }
    for (std::size_t step = 1; rectOf(0, 0).width() >= 6 && step < ranks.lateInSteps.size(); ++step)
        painter.fillRect(QRectF{rectOf(0, step).topLeft(), QSizeF{1, cells().height()}}, appTheme().canvas);
    paintLabels(painter);
}

void RankMap::paintLabels(QPainter& painter) const
{
    const RankTimes& ranks = *m_pace->ranks();
    painter.setFont(appFont(10));
    painter.setPen(appTheme().quietText);
    const auto stride =
        static_cast<std::uint32_t>(std::ceil(leastLabelHeight / std::max(rectOf(0, 0).height(), 1e-3)));
    for (std::uint32_t member = 0; member < ranks.members.size(); member += stride) {
        const double middle = std::max(rectOf(member, 0).center().y(), leastLabelHeight / 2);
        painter.drawText(QRectF{0, middle - leastLabelHeight / 2, margins.left() - 5, leastLabelHeight},
                         Qt::AlignRight | Qt::AlignVCenter, QString::number(indexOf(ranks.rankOf(member))));
    }
    QRectF foot{cells().bottomLeft(), QSizeF{cells().width(), margins.bottom()}};
    if (m_pace->steps())
        painter.drawText(foot, Qt::AlignRight | Qt::AlignVCenter,
                         QString{"steps 1 to %1"}.arg(ranks.lateInSteps.size()));
    for (const auto& [label, colour] : {std::pair{"late", appTheme().worse}, {"waits", appTheme().kernel}}) {
        painter.fillRect(QRectF{foot.left(), foot.center().y() - 4, 10, 8}, colour);
        painter.drawText(foot.adjusted(14, 0, 0, 0), Qt::AlignVCenter, label);
        foot.setLeft(foot.left() + 46);
    }
}

} // namespace streamscope

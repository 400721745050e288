#include "panels/gallery.h"

#include "document/qt_text.h"
#include "formats/trace_file.h"
#include "panels/look.h"
#include "timeline/chart_painter.h"
#include "trace/labels.h"
#include "workload/lessons.h"

#include <QAction>
#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

namespace streamscope {
namespace {

constexpr int leastCardWidth = 236;
constexpr int cardGap = 14;
constexpr int pageMargin = 32;

void paintThumbnail(QPainter& canvas, const RunPtr& run, const QRectF& area, LabelCache& labels)
{
    constexpr std::size_t mostLanes = 9;
    constexpr double tallestLane = 13;
    std::vector<LaneId> lanes = displayOrder(run->trace().catalog());
    std::erase_if(lanes, [&](LaneId lane) { return run->rows(lane).empty(); });
    lanes.resize(std::min(lanes.size(), mostLanes));

    RowPainter painter{canvas, appTheme(), labels};
    const Chart chart{.sections = {{.run = run}}};
    const Geometry geometry{chart, {}, area, {0, std::max(static_cast<double>(run->length().count()), 1.0)}};
    const Strip strip{geometry.columns(*run, painter.resolution()), area.left(), area.width()};
    const SpanColours colours{chart.sections[0], *run, ColourBy::Kind, appTheme()};
    const auto count = static_cast<double>(lanes.size());
    const double pitch = std::min(std::floor(area.height() / count), tallestLane);
    double top = std::floor(area.center().y() - pitch * count / 2);
    for (const LaneId lane : lanes) {
        for (const RowSummary& row : run->rows(lane))
            painter.paintRow({*run, row, colours, strip, top, pitch - 3});
        top += pitch;
    }
}

} // namespace

class Gallery::Card final : public QToolButton {
public:
    explicit Card(const WorkloadFile& file) : lesson(file)
    {
        setObjectName("lesson:" + toQt(file.id));
        setAccessibleName(toQt(file.title));
        setTone(this, "card");
        setCursor(Qt::PointingHandCursor);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        setFixedHeight(158);
    }

    const WorkloadFile& lesson;
    RunPtr recording;

protected:
    void keyPressEvent(QKeyEvent* event) override
    {
        if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
            click();
        else
            QToolButton::keyPressEvent(event);
    }

    void paintEvent(QPaintEvent* event) override
    {
        QToolButton::paintEvent(event);
        const Theme& theme = appTheme();
        QPainter canvas{this};
        const QRectF inner = QRectF{rect()}.adjusted(14, 12, -14, -10);
        if (recording)
            paintThumbnail(canvas, recording, inner.adjusted(0, 0, 0, -62), m_labels);
        canvas.setFont(appFont(13, QFont::DemiBold));
        canvas.setPen(theme.text);
        canvas.drawText(inner.adjusted(0, inner.height() - 54, 0, -18), Qt::TextWordWrap, toQt(lesson.title));
        ChartPainter{canvas, theme, m_labels}.paintText(
            inner.adjusted(0, inner.height() - 16, 0, 0),
            toQt(lesson.id + " · " + counted(lesson.variants.size(), "variant")), appFont(11),
            theme.quietText);
    }

private:
    LabelCache m_labels;
};

Gallery::Gallery(const QList<QAction*>& waysIn) : m_grid(new QGridLayout)
{
    setAccessibleName("Start page");
    QVBoxLayout* column = scrollingColumn(this);
    column->setContentsMargins(pageMargin, 24, pageMargin, 24);
    QLabel* title = plainLabel("Do your CUDA streams overlap?");
    setWeight(title, QFont::DemiBold, 22);
    auto* top = new QHBoxLayout;
    top->addWidget(title, 1);
    for (QAction* action : waysIn) {
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        button->setStyleSheet("padding: 6px 10px;");
        setTone(button, "card");
        top->addWidget(button);
    }
    column->addLayout(top);
    column->addWidget(
        paragraph("Each lesson shows one reason why they don't, and its cure. The pictures were "
                  "recorded earlier on a real GPU.",
                  "quiet"));
    column->addSpacing(12);
    column->addLayout(m_grid);
    column->addStretch();
    m_grid->setSpacing(cardGap);
    for (const WorkloadFile& lesson : lessons()) {
        m_cards.push_back(new Card{lesson});
        m_grid->addWidget(m_cards.back());
        connect(m_cards.back(), &QToolButton::clicked, this,
                [this, &lesson] { emit lessonChosen(toQt(lesson.id)); });
    }
    setFocusProxy(m_cards.front());
}

void Gallery::showEvent(QShowEvent* event)
{
    QScrollArea::showEvent(event);
    if (std::exchange(m_hasLoaded, true))
        return;
    for (Card* card : m_cards) {
        const auto path = lessonTracePath(card->lesson.id, card->lesson.variant(card->lesson.slow).name);
        m_jobs.add([path](const std::stop_token&) { return makeRun(openTrace(path), Arrival::Opened); },
                   [card](RunPtr run) {
                       card->recording = std::move(run);
                       card->update();
                   },
                   [card](const QString& failure) { card->setToolTip(literalHtml(failure)); });
    }
}

void Gallery::resizeEvent(QResizeEvent* event)
{
    QScrollArea::resizeEvent(event);
    const int columns = std::max(1, (width() - 2 * pageMargin + cardGap) / (leastCardWidth + cardGap));
    if (columns == m_columns)
        return;
    for (int column = 0; column < std::max(columns, m_columns); ++column)
        m_grid->setColumnStretch(column, column < columns ? 1 : 0);
    m_columns = columns;
    for (int index = 0; index < std::ssize(m_cards); ++index)
        m_grid->addWidget(m_cards[index], index / columns, index % columns);
}

} // namespace streamscope

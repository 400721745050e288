#include "timeline/row_painter.h"

#include "document/qt_text.h"
#include "document/shared_text.h"

#include <QPaintEngine>
#include <QPainter>

namespace streamscope {
namespace {

constexpr double labelMargin = 4;
constexpr double lowestLabel = 12;
constexpr double paleShare = 0.62;

double bandHeight(double heightOfRow)
{
    return std::clamp(std::round(heightOfRow * 0.17), 2.0, 6.0);
}

/// In a few steps, so that neighbouring columns merge in a vector picture.
int alphaFor(float share, int faintest)
{
    constexpr int steps = 8;
    const int step = std::min(qRound(share * steps), steps);
    return faintest + (255 - faintest) * step / steps;
}

QRgb withAlpha(QRgb colour, int alpha)
{
    return qPremultiply(qRgba(qRed(colour), qGreen(colour), qBlue(colour), alpha));
}

void hatch(QPainter& painter, const QRectF& rect, const QColor& colour)
{
    constexpr double spacing = 7;
    const QRectF inner = rect.adjusted(0.5, 0.5, -0.5, -0.5);
    QList<QLineF> lines;
    const auto first = static_cast<int>(std::floor((inner.left() - inner.height()) / spacing));
    for (int index = first; index * spacing < inner.right(); ++index) {
        const double foot = index * spacing;
        const double from = std::max(foot, inner.left());
        const double to = std::min(foot + inner.height(), inner.right());
        if (from < to)
            lines.emplace_back(from, inner.bottom() - (from - foot), to, inner.bottom() - (to - foot));
    }
    painter.setRenderHint(QPainter::Antialiasing, true);
    painter.setPen(QPen{colour, 1, Qt::SolidLine, Qt::FlatCap});
    painter.drawLines(lines);
    painter.setRenderHint(QPainter::Antialiasing, false);
}

} // namespace

LabelCache::LabelCache() : m_font(appFont(11)), m_metrics(m_font) {}

const QStaticText& LabelCache::fitted(const QString& text, double width)
{
    constexpr qsizetype mostKept = 8000;
    constexpr int widthStep = 6;
    constexpr int whole = -1;
    if (m_fitted.size() > mostKept) {
        m_fitted.clear();
        m_widths.clear();
    }
    auto fullWidth = m_widths.constFind(text);
    if (fullWidth == m_widths.cend())
        fullWidth = m_widths.insert(text, m_metrics.horizontalAdvance(withoutHomeFolders(text)));
    const int room = *fullWidth <= width ? whole : static_cast<int>(width) / widthStep * widthStep;
    auto label = m_fitted.find({text, room});
    if (label == m_fitted.end()) {
        const QString shown = withoutHomeFolders(text);
        const QString shortened = room == whole ? shown : m_metrics.elidedText(shown, Qt::ElideRight, room);
        constexpr qsizetype fewestLetters = 5;
        label = m_fitted.insert(
            {text, room}, QStaticText{room != whole && shortened.size() < fewestLetters ? "" : shortened});
        label->setTextFormat(Qt::PlainText);
        label->prepare({}, m_font);
    }
    return *label;
}

Strip Strip::from(Time time) const
{
    const auto skipped =
        static_cast<int>(std::clamp<double>(std::ceil(columns.position(time)), 0, columns.count));
    Strip rest{columns, xOf(skipped), width - skipped * columnWidth()};
    rest.columns.start += skipped * columns.nanosecondsEach;
    rest.columns.count -= skipped;
    return rest;
}

RowPainter::RowPainter(QPainter& painter, const Theme& theme, LabelCache& labels)
    : m_painter(painter),
      m_theme(theme),
      m_labels(labels),
      m_isRaster(painter.paintEngine()->type() == QPaintEngine::Raster),
      m_resolution(m_isRaster ? painter.deviceTransform().m11() : 2)
{
}

void RowPainter::paintRow(const RowJob& job)
{
    job.row.fold(job.strip.columns, m_folded);
    if (m_folded.hasCells)
        paintCells(job);
    m_painter.setFont(m_labels.font());
    for (const SpanId span : m_folded.bars)
        paintBar(job, span);
    if (!job.overlap.empty())
        paintOverlapBand(job);
}

void RowPainter::paintBlockedCalls(const RowJob& job)
{
    job.row.fold(job.strip.columns, m_folded);
    for (const SpanId span : m_folded.bars) {
        if (job.run.trace().isBlocked(span))
            paintBar(job, span);
    }
}

void RowPainter::paintCells(const RowJob& job)
{
    // A nearly empty column is paler, but never so pale that its span is lost.
    constexpr int faintest = 96;
    m_pixels.resize(m_folded.cells.size());
    std::ranges::transform(m_folded.cells, m_pixels.begin(), [&job](const FoldedRow::Cell& cell) {
        if (cell.span == SpanId::None)
            return QRgb{0};
        return withAlpha(job.colours.of(cell.span, cell.detail), alphaFor(cell.busy, faintest));
    });
    paintPixels(job.strip, job.top, job.height);
}

void RowPainter::paintBar(const RowJob& job, SpanId span)
{
    const Trace& trace = job.run.trace();
    const Columns& columns = job.strip.columns;
    const double first = std::round(std::max(columns.position(trace.start(span)), 0.0));
    double last = std::round(std::min<double>(columns.position(trace.end(span)), columns.count));
    // A hairline between spans that touch.
    if (last - first > 4 * m_resolution && last < columns.count)
        last -= std::max(1.0, std::round(m_resolution / 2));
    const QRectF bar{job.strip.xOf(first), job.top, std::max(last - first, 1.0) * job.strip.columnWidth(),
                     job.height};

    QColor fill{job.colours.of(span, trace.detailId(span))};
    if (trace.isBlocked(span)) {
        paintSwatch(bar, fill, Swatch::Hatched);
    } else if (trace.certainty(span) == Certainty::Exact) {
        m_painter.fillRect(bar, fill);
    } else {
        paintSwatch(bar, fill, Swatch::Dashed);
        fill = mixed(fill, m_theme.canvas, paleShare);
    }
    if (bar.width() >= narrowestLabel && bar.height() >= lowestLabel &&
        (job.labelsRanges || trace.kind(span) != SpanKind::Range))
        paintLabel(job, span, bar, fill);
}

void RowPainter::paintLabel(const RowJob& job, SpanId span, const QRectF& bar, const QColor& fill)
{
    constexpr double roomForDuration = 62;
    constexpr double gap = 7;
    const Trace& trace = job.run.trace();
    const double room = bar.width() - 2 * labelMargin + 2;
    const QStaticText name = m_labels.fitted(job.run.label(span), room);
    if (name.text().isEmpty())
        return;
    double width = name.size().width();
    QStaticText duration;
    if (room - width >= roomForDuration) {
        duration = m_labels.fitted(toQt(trace.time(span).length()), roomForDuration);
        width += gap + duration.size().width();
    }

    const double band = job.overlap.empty() ? 0 : bandHeight(job.height);
    const QPointF corner{bar.left() + labelMargin,
                         std::floor(bar.top() + (bar.height() - band - name.size().height()) / 2)};
    if (trace.isBlocked(span))
        m_painter.fillRect(bar & QRectF{corner - QPointF{2, 0}, QSizeF{width + 4, name.size().height()}},
                           fill);
    const QColor ink =
        job.colours.isFaded(span, trace.detailId(span)) ? mixed(m_theme.quietText, fill, 0.7) : textOn(fill);
    m_painter.setPen(ink);
    m_painter.drawStaticText(corner, name);
    if (!duration.text().isEmpty()) {
        m_painter.setPen(mixed(ink, fill, 0.8));
        m_painter.drawStaticText(corner + QPointF{name.size().width() + gap, 0}, duration);
    }
}

void RowPainter::paintOverlapBand(const RowJob& job)
{
    constexpr float leastShare = 0.125F;
    const Trace& trace = job.run.trace();
    const QRgb colour = m_theme.overlap.rgb();
    const auto isShaded = [&](SpanId span, DetailId detail) {
        return trace.catalog().detail(detail).kind == SpanKind::Kernel && !job.colours.isFaded(span, detail);
    };
    bool any = false;
    const auto shade = [&](std::size_t column) {
        if (const float share = job.overlap[column].mean; share >= leastShare) {
            m_pixels[column] = withAlpha(colour, alphaFor(share, 0));
            any = true;
        }
    };
    m_pixels.assign(job.overlap.size(), 0);
    for (std::size_t column = 0; m_folded.hasCells && column < m_pixels.size(); ++column) {
        const FoldedRow::Cell& cell = m_folded.cells[column];
        if (cell.span != SpanId::None && isShaded(cell.span, cell.detail))
            shade(column);
    }
    const auto columnOf = [&columns = job.strip.columns](Time time) {
        return static_cast<std::size_t>(
            std::round(std::clamp<double>(columns.position(time), 0, columns.count)));
    };
    for (const SpanId span : m_folded.bars) {
        if (!isShaded(span, trace.detailId(span)))
            continue;
        for (std::size_t column = columnOf(trace.start(span)), end = columnOf(trace.end(span)); column < end;
             ++column)
            shade(column);
    }
    const double height = bandHeight(job.height);
    if (any)
        paintPixels(job.strip, job.top + job.height - height, height);
}

void RowPainter::paintPixels(const Strip& strip, double top, double height)
{
    if (m_isRaster) {
        const QImage line{reinterpret_cast<const uchar*>(m_pixels.data()), strip.columns.count, 1,
                          QImage::Format_ARGB32_Premultiplied};
        m_painter.drawImage(QRectF{strip.left, top, strip.width, height}, line);
        return;
    }
    for (auto run = m_pixels.begin(); run != m_pixels.end();) {
        const auto end = std::find_if(run, m_pixels.end(), [&run](QRgb pixel) { return pixel != *run; });
        if (*run != 0) {
            m_painter.fillRect(QRectF{strip.xOf(static_cast<double>(run - m_pixels.begin())), top,
                                      static_cast<double>(end - run) * strip.columnWidth(), height},
                               QColor::fromRgba(qUnpremultiply(*run)));
        }
        run = end;
    }
}

void RowPainter::paintLevels(const Strip& strip, std::span<const LevelSample> samples, const QRectF& area,
                             double top, const QColor& colour)
{
    const auto heightOf = [&](float level) {
        const double pixels = std::round(std::min(level / top, 1.0) * area.height() * m_resolution);
        return (level > 0 ? std::max(pixels, 1.0) : 0.0) / m_resolution;
    };
    const QColor solid = mixed(colour, m_theme.canvas, 0.7);
    const QColor pale = mixed(colour, m_theme.canvas, 0.25);
    for (std::size_t first = 0; first < samples.size();) {
        const double mean = heightOf(samples[first].mean);
        const double peak = heightOf(samples[first].peak);
        std::size_t end = first + 1;
        while (end < samples.size() && heightOf(samples[end].mean) == mean &&
               heightOf(samples[end].peak) == peak)
            ++end;
        const double left = strip.xOf(static_cast<double>(first));
        const double width = static_cast<double>(end - first) * strip.columnWidth();
        if (peak > mean)
            m_painter.fillRect(QRectF{left, area.bottom() - peak, width, peak - mean}, pale);
        if (mean > 0)
            m_painter.fillRect(QRectF{left, area.bottom() - mean, width, mean}, solid);
        first = end;
    }
}

void RowPainter::paintSwatch(const QRectF& rect, const QColor& colour, Swatch swatch)
{
    m_painter.fillRect(rect, swatch == Swatch::Dashed ? mixed(colour, m_theme.canvas, paleShare) : colour);
    if (swatch == Swatch::Hatched) {
        hatch(m_painter, rect, mixed(Qt::white, colour, 0.5));
    } else if (swatch == Swatch::OverlapBand) {
        m_painter.fillRect(rect.adjusted(0, rect.height() / 2, 0, 0), m_theme.overlap);
    } else if (swatch == Swatch::Dashed && rect.width() > 4) {
        QPen pen{colour == m_theme.range ? m_theme.call : colour, 1, Qt::SolidLine, Qt::FlatCap};
        pen.setDashPattern({3, 2});
        m_painter.setPen(pen);
        m_painter.setBrush(Qt::NoBrush);
        m_painter.drawRect(rect.adjusted(0.5, 0.5, -0.5, -0.5));
    }
}

} // namespace streamscope

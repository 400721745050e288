#include "panels/export_dialog.h"

#include "export/picture.h"
#include "panels/boxes.h"
#include "panels/look.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

namespace streamscope {
namespace {

constexpr QSize previewSize{680, 420};

QComboBox* choiceOf(const char* name, const QStringList& items)
{
    QComboBox* box = comboBox(name, name);
    box->addItems(items);
    return box;
}

} // namespace

ExportDialog::ExportDialog(Poster view, QWidget* parent)
    : QDialog(parent),
      m_view(std::move(view)),
      m_title(new QLineEdit{m_view.title}),
      m_extent(choiceOf("extent", {"The view", "The whole run"})),
      m_format(choiceOf("format", {"PNG", "SVG", "PDF"})),
      m_theme(choiceOf("theme", {"Light", "Dark"})),
      m_width(new QSpinBox),
      m_scale(new QDoubleSpinBox),
      m_size(plainLabel({}, "quiet")),
      m_picture(plainLabel({}, "quiet"))
{
    setWindowTitle("Export picture");
    const PictureOptions usual;
    m_title->setCursorPosition(0);
    m_theme->setCurrentIndex(m_view.theme->isDark ? 1 : 0);
    m_width->setRange(PictureOptions::leastWidth, PictureOptions::mostWidth);
    m_width->setSingleStep(100);
    m_width->setSuffix(" px");
    m_width->setValue(usual.width);
    m_scale->setObjectName("scale");
    m_scale->setRange(0.25, 32);
    m_scale->setSingleStep(0.5);
    m_scale->setSuffix("×");
    m_scale->setValue(usual.scale);
    m_picture->setFixedSize(previewSize);
    m_picture->setAlignment(Qt::AlignCenter);
    m_picture->setAccessibleName("Preview");

    auto* form = new QFormLayout;
    form->addRow("&Title", m_title);
    form->addRow("&Extent", m_extent);
    form->addRow("T&heme", m_theme);
    form->addRow("&Format", m_format);
    form->addRow("&Width", m_width);
    form->addRow("Sca&le", m_scale);
    form->addRow("", m_size);
    auto* copy = new QPushButton{"&Copy"};
    auto* cancel = new QPushButton{"Cancel"};
    auto* save = new QPushButton{"&Save…"};
    save->setObjectName("save");
    save->setDefault(true);
    setTone(save, "primary");
    QBoxLayout* buttons = inRow({copy, cancel, save});
    buttons->insertSpacing(1, 60);
    QBoxLayout* row = addAll(new QHBoxLayout{this}, {m_picture, inColumn({form, emptyRoom, buttons})});
    row->setContentsMargins(16, 16, 16, 16);
    row->setSpacing(16);
    row->setSizeConstraint(QLayout::SetFixedSize);

    connect(m_title, &QLineEdit::textChanged, this, &ExportDialog::preview);
    for (QComboBox* box : {m_extent, m_format, m_theme})
        connect(box, &QComboBox::currentIndexChanged, this, &ExportDialog::preview);
    connect(m_width, &QSpinBox::valueChanged, this, &ExportDialog::preview);
    connect(m_scale, &QDoubleSpinBox::valueChanged, this, &ExportDialog::preview);
    connect(copy, &QPushButton::clicked, this, &ExportDialog::copyRequested);
    connect(save, &QPushButton::clicked, this, &ExportDialog::saveRequested);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    preview();
}

Poster ExportDialog::poster() const
{
    Poster poster = m_view;
    poster.title = m_title->text();
    poster.width = m_width->value();
    poster.theme = m_theme->currentIndex() == 1 ? &Theme::dark() : &Theme::light();
    if (m_extent->currentIndex() == 1) {
        poster.chart.lineUp({});
        poster.viewport = Poster::wholeOf(poster.chart);
        poster.annotations = {};
    }
    return poster;
}

double ExportDialog::scale() const
{
    return m_scale->value();
}

QString ExportDialog::format() const
{
    return m_format->currentText().toLower();
}

void ExportDialog::preview()
{
    const bool isPng = format() == "png";
    m_scale->setEnabled(isPng);
    const double pixelRatio = devicePixelRatioF();
    const auto draw = [poster = poster(), pixelRatio](const std::stop_token&) {
        const Drawing drawing = drawingOf(poster);
        const QSize size = drawing.size;
        const QSize shown = size.scaled(previewSize * pixelRatio, Qt::KeepAspectRatio);
        // Drawn at twice the size and shrunk, so that thin lines stay.
        const double scale = std::max(2.0 * shown.width() / size.width(), 0.1);
        QImage image = imageOf(drawing, scale).scaled(shown, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
        image.setDevicePixelRatio(pixelRatio);
        return std::pair{size, image};
    };
    const auto show = [this, isPng](const std::pair<QSize, QImage>& drawn) {
        const QSize pixels = drawn.first * scale();
        m_picture->setPixmap(QPixmap::fromImage(drawn.second));
        m_size->setText(isPng ? QString{"%1 × %2 pixels"}.arg(pixels.width()).arg(pixels.height())
                              : "Vectors, sharp at any size");
    };
    m_jobs.cancel();
    m_jobs.add(draw, show, [this](const QString&) { m_picture->setText("Too large to preview"); });
}

} // namespace streamscope

#include "panels/export_dialog.h"

#include "document/qt_text.h"
#include "export/animation.h"
#include "panels/boxes.h"
#include "panels/look.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

namespace streamscope {
namespace {

constexpr QSize previewSize{680, 460};
constexpr Length onePoint = Length::ofPoints(1);

QComboBox* choiceOf(const char* name, const QStringList& items)
{
    QComboBox* box = comboBox(name, name);
    box->addItems(items);
    return box;
}

QDoubleSpinBox* numberBox(const char* name, double least, double most, const QString& suffix, int decimals)
{
    auto* box = new QDoubleSpinBox;
    box->setObjectName(name);
    box->setAccessibleName(name);
    box->setDecimals(decimals);
    box->setRange(least, most);
    box->setSuffix(suffix);
    box->setKeyboardTracking(false);
    return box;
}

QLineEdit* textBox(const char* name, const QString& text)
{
    auto* box = new QLineEdit{text};
    box->setObjectName(name);
    box->setCursorPosition(0);
    return box;
}

} // namespace

ExportDialog::ExportDialog(Poster view, QWidget* parent)
    : QDialog(parent),
      m_view(std::move(view)),
      m_preset(
          choiceOf("preset", {"A screen", "A slide, 16:9", "A paper, two columns", "A paper, one column"})),
      m_title(textBox("title", m_view.title)),
      m_note(textBox("note", {})),
      m_callout(new QCheckBox{"The first fin&ding"}),
      m_extent(choiceOf("extent", {"The view", "The whole run"})),
      m_format(choiceOf("format", {"PNG", "SVG", "PDF"})),
      m_theme(choiceOf("theme", {"Light", "Dark"})),
      m_width(numberBox("width", 0, 1, {}, 0)),
      m_height(numberBox("height", 0, 1, {}, 0)),
      m_typeSize(numberBox("typeSize", Page::leastType.in(onePoint), Page::mostType.in(onePoint), " pt", 2)),
      m_scale(numberBox("scale", 0.25, 32, "×", 2)),
      m_size(plainLabel({}, "quiet")),
      m_picture(plainLabel({}, "quiet"))
{
    setWindowTitle("Export picture");
    m_theme->setCurrentIndex(m_view.theme->isDark ? 1 : 0);
    if (canAnimate(m_view.chart))
        m_format->addItem("GIF");
    m_callout->setObjectName("callout");
    m_callout->setChecked(m_view.callout.has_value());
    m_callout->setEnabled(m_view.callout.has_value());
    m_height->setSpecialValueText("As needed");
    m_scale->setSingleStep(0.5);
    m_picture->setFixedSize(previewSize);
    m_picture->setAlignment(Qt::AlignCenter);
    m_picture->setWordWrap(true);
    m_picture->setAccessibleName("Preview");

    auto* copy = new QPushButton{"&Copy"};
    auto* cancel = new QPushButton{"Cancel"};
    auto* save = new QPushButton{"&Save…"};
    save->setObjectName("save");
    save->setDefault(true);
    setTone(save, "primary");
    QBoxLayout* buttons = inRow({copy, cancel, save});
    buttons->insertSpacing(1, 60);
    QBoxLayout* row = addAll(new QHBoxLayout{this}, {m_picture, inColumn({makeForm(), emptyRoom, buttons})});
    row->setContentsMargins(16, 16, 16, 16);
    row->setSpacing(16);
    row->setSizeConstraint(QLayout::SetFixedSize);

    showPreset();
    connect(m_preset, &QComboBox::currentIndexChanged, this, &ExportDialog::showPreset);
    for (QLineEdit* box : findChildren<QLineEdit*>(Qt::FindDirectChildrenOnly))
        connect(box, &QLineEdit::textChanged, this, &ExportDialog::preview);
    for (QComboBox* box : findChildren<QComboBox*>())
        connect(box, &QComboBox::currentIndexChanged, this, &ExportDialog::preview);
    for (QDoubleSpinBox* box : findChildren<QDoubleSpinBox*>())
        connect(box, &QDoubleSpinBox::valueChanged, this, &ExportDialog::preview);
    for (QCheckBox* box : findChildren<QCheckBox*>())
        connect(box, &QCheckBox::toggled, this, &ExportDialog::preview);
    connect(copy, &QPushButton::clicked, this, &ExportDialog::copyRequested);
    connect(save, &QPushButton::clicked, this, &ExportDialog::saveRequested);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    preview();
}

QFormLayout* ExportDialog::makeForm()
{
    auto* form = new QFormLayout;
    form->addRow("F&or", m_preset);
    form->addRow("&Title", m_title);
    for (const Section& section : m_view.chart.sections) {
        const QString label = m_names.empty() ? "&Runs" : "";
        if (m_view.chart.sections.size() > 1)
            form->addRow(label, m_names.emplace_back(textBox("name", section.caption)));
    }
    form->addRow("&Note", m_note);
    form->addRow("Callout", m_callout);
    auto* lanes = new QGridLayout;
    for (int index = 0; const std::string_view name : enumNames<LaneSort>) {
        lanes->addWidget(m_lanes.emplace_back(new QCheckBox{toQt(name)}), index / 2, index % 2);
        m_lanes.back()->setObjectName("lanes:" + toQt(name));
        ++index;
    }
    form->addRow("Lanes", lanes);
    form->addRow("&Extent", m_extent);
    form->addRow("T&heme", m_theme);
    form->addRow("Size", inRow({m_width, m_height}));
    form->addRow("T&ype", m_typeSize);
    form->addRow("Format", inRow({m_format, m_scale}));
    form->addRow("", m_size);
    return form;
}

Preset ExportDialog::preset() const
{
    return static_cast<Preset>(m_preset->currentIndex());
}

Length ExportDialog::unit() const
{
    return preset() == Preset::Paper || preset() == Preset::Column ? Length::ofMillimetres(1) : Length{1};
}

void ExportDialog::showPreset()
{
    Poster usual = m_view;
    usual.setPreset(preset());
    for (QDoubleSpinBox* box : {m_width, m_height}) {
        box->setRange(box == m_width ? std::ceil(Page::leastWidth.in(unit())) : 0,
                      std::floor(Page::mostSide.in(unit())));
        box->setSuffix(unit().pixels == 1 ? " px" : " mm");
        box->setSingleStep(unit().pixels == 1 ? 100 : 5);
    }
    m_width->setValue(usual.page.width.in(unit()));
    m_height->setValue(usual.page.height.value_or(Length{}).in(unit()));
    m_typeSize->setValue(usual.page.typeSize.in(onePoint));
    m_scale->setValue(usual.page.scale);
    for (std::size_t index = 0; index < m_lanes.size(); ++index)
        m_lanes[index]->setChecked(!usual.chart.lanes.omitted.contains(static_cast<LaneSort>(index)));
    if (unit().pixels != 1) {
        m_format->setCurrentText("PDF");
        m_theme->setCurrentText("Light");
    }
}

Poster ExportDialog::poster() const
{
    Poster poster = m_view;
    poster.theme = m_theme->currentIndex() == 1 ? &Theme::dark() : &Theme::light();
    poster.setPreset(preset());
    poster.title = m_title->text();
    for (std::size_t index = 0; index < m_names.size(); ++index)
        poster.chart.sections[index].caption = m_names[index]->text();
    poster.notes << m_note->text();
    if (!m_callout->isChecked())
        poster.callout.reset();
    poster.chart.lanes.omitted.clear();
    for (std::size_t index = 0; index < m_lanes.size(); ++index) {
        if (!m_lanes[index]->isChecked())
            poster.chart.lanes.omitted.insert(static_cast<LaneSort>(index));
    }
    poster.page.width = {m_width->value() * unit().pixels};
    poster.page.height =
        m_height->value() > 0 ? std::optional{Length{m_height->value() * unit().pixels}} : std::nullopt;
    poster.page.typeSize = Length::ofPoints(m_typeSize->value());
    poster.page.scale = m_scale->value();
    if (m_extent->currentIndex() == 1) {
        poster.chart.lineUp({});
        poster.viewport = Poster::wholeOf(poster.chart);
        poster.annotations = {.measured = poster.annotations.measured};
    }
    return poster;
}

QString ExportDialog::format() const
{
    return m_format->currentText().toLower();
}

void ExportDialog::preview()
{
    const bool hasPixels = format() == "png" || format() == "gif";
    m_scale->setEnabled(hasPixels);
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
    const auto show = [this, hasPixels](const std::pair<QSize, QImage>& drawn) {
        const QSize size = drawn.first * (hasPixels ? m_scale->value() : 1 / Length::ofMillimetres(1).pixels);
        m_picture->setPixmap(QPixmap::fromImage(drawn.second));
        m_size->setText(QString{"%1 × %2 %3"}
                            .arg(size.width())
                            .arg(size.height())
                            .arg(hasPixels ? "pixels" : "mm, in vectors"));
    };
    m_jobs.cancel();
    m_jobs.add(draw, show, [this](const QString& failure) { m_picture->setText(failure); });
}

} // namespace streamscope

#include "panels/workload_panel.h"

#include "document/preferences.h"
#include "document/qt_text.h"
#include "panels/look.h"

#include <QApplication>
#include <QBoxLayout>
#include <QButtonGroup>
#include <QCheckBox>
#include <QComboBox>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

namespace streamscope {
namespace {

/// The knob that is toggled most has a button for each value.
constexpr std::string_view buttonKnob = "allocation";

QString sectionBegunBy(const Knob& knob)
{
    if (knob.key == "streams")
        return "Workload";
    if (knob.key == "synchronize")
        return "Streams and host";
    return knob.key == "max_connections" ? "Environment" : "";
}

QString tooltipOf(const Knob& knob)
{
    QString html = toQt(knob.help).toHtmlEscaped();
    if (knob.needsNewWorker)
        html += " A change starts CUDA again, which takes a moment.";
    for (std::size_t index = 0; index < knob.choices.size(); ++index) {
        html += QString{"<br><b>%1</b>: %2"}.arg(toQt(knob.choices[index]),
                                                 toQt(knob.choiceHelp[index]).toHtmlEscaped());
    }
    return "<p>" + html + "</p>";
}

QStringList suggestionsFor(const Knob& knob)
{
    if (knob.type == KnobType::Sizes)
        return {"64 KiB", "256 KiB", "1 MiB", "4 MiB", "16 MiB", "64 MiB", "256 MiB"};
    if (knob.type == KnobType::Iterations)
        return {"1", "2", "4", "8", "16", "100", "1000", toQt(untilStopped)};
    const QString first = toQt(knob.choices.front());
    const QString last = toQt(knob.choices.back());
    return {first, last, last + ", " + first, first + ", " + last};
}

/// Those that the variants are about, and then the usual ones.
std::vector<const Knob*> mainKnobsOf(const WorkloadFile& file, const Workload& workload)
{
    constexpr std::size_t count = 3;
    std::vector<const Knob*> knobs;
    for (const Knob& knob : allKnobs()) {
        if (std::ranges::any_of(file.variants, [&](const Variant& variant) {
                return knob.get(variant.workload.knobs) != knob.get(file.variants.front().workload.knobs);
            }))
            knobs.push_back(&knob);
    }
    for (const char* key : {"streams", "buffer_size", "allocation", "iterations"}) {
        if (std::ranges::count(knobs, &knobNamed(key)) == 0)
            knobs.push_back(&knobNamed(key));
    }
    std::erase_if(knobs, [&workload](const Knob* knob) { return !knob->bearsOn(workload); });
    knobs.resize(std::min(knobs.size(), count));
    return knobs;
}

/// Variants that only name the values of a knob would be the same buttons twice.
bool variantsRepeatAKnob(const WorkloadFile& file)
{
    return std::ranges::equal(file.variants, knobNamed(buttonKnob).choices, {}, &Variant::name);
}

} // namespace

WorkloadPanel::WorkloadPanel(WorkloadDraft& draft)
    : m_draft(draft),
      m_variantBox(new QWidget),
      m_variantColumn(new QVBoxLayout{m_variantBox}),
      m_variants(new QButtonGroup{this}),
      m_variantSummary(paragraph({}, "quiet")),
      m_showsAll(new QCheckBox{"All the knobs"})
{
    setAccessibleName("Workload");
    setMagnification(1);
    QVBoxLayout* column = scrollingColumn(this);
    m_variantColumn->setContentsMargins(0, 0, 0, 8);
    m_variantColumn->setSpacing(4);
    m_variantColumn->addWidget(heading("Variant"));
    m_variantColumn->addWidget(m_variantSummary);
    // None is checked once a knob departs from them all.
    m_variants->setExclusive(false);
    connect(m_variants, &QButtonGroup::idClicked, this,
            [this](int index) { m_draft.chooseVariant(m_draft.file().variants.at(index).name); });
    column->addWidget(m_variantBox);

    auto* grid = new QGridLayout;
    grid->setVerticalSpacing(5);
    grid->setHorizontalSpacing(8);
    grid->setColumnStretch(1, 1);
    column->addLayout(grid);
    column->addSpacing(6);
    column->addWidget(m_showsAll);
    column->addStretch();
    m_showsAll->setObjectName("allKnobs");
    m_showsAll->setChecked(preferences::showsAllKnobs.get());
    connect(m_showsAll, &QCheckBox::toggled, this, [this](bool on) {
        preferences::showsAllKnobs.set(on);
        showDraft();
    });
    for (const Knob& knob : allKnobs())
        addKnob(grid, knob);
    connect(&draft, &WorkloadDraft::changed, this, &WorkloadPanel::showDraft);
    showDraft();
}

void WorkloadPanel::addKnob(QGridLayout* grid, const Knob& knob)
{
    if (const QString section = sectionBegunBy(knob); !section.isEmpty()) {
        QLabel* title = m_headings.emplace_back(heading(section));
        title->setContentsMargins(0, m_editors.empty() ? 0 : 12, 0, 1);
        grid->addWidget(title, grid->rowCount(), 0, 1, 2);
    }
    Editor editor;
    switch (knob.type) {
    case KnobType::Count: editor = countEditor(knob); break;
    case KnobType::Choice: editor = knob.key == buttonKnob ? buttonsEditor(knob) : choiceEditor(knob); break;
    case KnobType::Switch: editor = switchEditor(knob); break;
    case KnobType::Iterations:
    case KnobType::Sizes:
    case KnobType::Choices: editor = textEditor(knob); break;
    }
    editor.knob = &knob;
    editor.label = plainLabel(toQt(knob.label));
    editor.refusal = paragraph({}, "worse");
    editor.label->setToolTip(tooltipOf(knob));
    editor.widget->setToolTip(tooltipOf(knob));
    editor.widget->setObjectName(toQt(knob.key));
    editor.widget->setAccessibleName(toQt(knob.label));

    const int row = grid->rowCount();
    grid->addWidget(editor.label, row, 0);
    if (knob.key == buttonKnob) {
        editor.label->setContentsMargins(0, 4, 0, 0);
        grid->addWidget(editor.widget, row + 1, 0, 1, 2);
    } else {
        editor.widget->setFocusPolicy(Qt::StrongFocus);
        editor.widget->installEventFilter(this);
        grid->addWidget(editor.widget, row, 1);
    }
    grid->addWidget(editor.refusal, grid->rowCount(), 0, 1, 2);
    m_editors.push_back(std::move(editor));
}

bool WorkloadPanel::eventFilter(QObject* watched, QEvent* event)
{
    // Scrolling the panel must not turn the knobs that pass under the pointer.
    if (event->type() == QEvent::Wheel && watched != widget() && watched->isWidgetType() &&
        !static_cast<QWidget*>(watched)->hasFocus() && watched->parent() == widget()) {
        event->ignore();
        return true;
    }
    // A number has no use for Space, which freezes the view.
    if (event->type() == QEvent::ShortcutOverride && static_cast<QKeyEvent*>(event)->key() == Qt::Key_Space &&
        qobject_cast<QSpinBox*>(watched) != nullptr)
        return true;
    return QScrollArea::eventFilter(watched, event);
}

WorkloadPanel::Editor WorkloadPanel::countEditor(const Knob& knob)
{
    auto* box = new QSpinBox;
    box->setRange(static_cast<int>(knob.least), static_cast<int>(knob.most));
    box->setKeyboardTracking(false);
    box->setCorrectionMode(QAbstractSpinBox::CorrectToNearestValue);
    connect(box, &QSpinBox::valueChanged, this,
            [this, &knob](int value) { edit(knob, QString::number(value)); });
    return {.widget = box,
            .show = [box](const QString& value) { box->setValue(value.toInt()); },
            .commit = [box] { box->interpretText(); }};
}

WorkloadPanel::Editor WorkloadPanel::buttonsEditor(const Knob& knob)
{
    auto* box = new QWidget;
    auto* grid = new QGridLayout{box};
    auto* group = new QButtonGroup{box};
    grid->setContentsMargins({});
    grid->setSpacing(4);
    for (int index = 0; index < std::ssize(knob.choices); ++index) {
        const QString value = toQt(knob.choices[index]);
        auto* button = new QPushButton{value};
        button->setObjectName(toQt(knob.key) + ':' + value);
        button->setToolTip(toQt(knob.choiceHelp[index]));
        button->setCheckable(true);
        setTone(button, "chip");
        group->addButton(button);
        grid->addWidget(button, index / 2, index % 2);
        connect(button, &QPushButton::clicked, this, [this, &knob, value] { edit(knob, value); });
    }
    return {.widget = box, .show = [group](const QString& value) {
                for (QAbstractButton* button : group->buttons())
                    button->setChecked(button->text() == value);
            }};
}

WorkloadPanel::Editor WorkloadPanel::choiceEditor(const Knob& knob)
{
    QComboBox* box = comboBox("", {});
    for (int index = 0; index < std::ssize(knob.choices); ++index) {
        box->addItem(toQt(knob.choices[index]));
        box->setItemData(index, toQt(knob.choiceHelp[index]), Qt::ToolTipRole);
    }
    connect(box, &QComboBox::currentTextChanged, this,
            [this, &knob](const QString& value) { edit(knob, value); });
    return {.widget = box, .show = [box](const QString& value) { box->setCurrentText(value); }};
}

WorkloadPanel::Editor WorkloadPanel::textEditor(const Knob& knob)
{
    QComboBox* box = comboBox("", {});
    box->setEditable(true);
    box->setInsertPolicy(QComboBox::NoInsert);
    box->setCompleter(nullptr);
    box->addItems(suggestionsFor(knob));
    const auto commit = [this, &knob, box] {
        if (box->currentText() != toQt(knob.get(m_draft.workload().knobs)))
            edit(knob, box->currentText());
    };
    connect(box, &QComboBox::activated, this, commit);
    connect(box->lineEdit(), &QLineEdit::editingFinished, this, commit);
    const auto show = [box](const QString& value) {
        box->setCurrentIndex(box->findText(value));
        box->setEditText(value);
    };
    return {.widget = box, .show = show, .commit = commit};
}

WorkloadPanel::Editor WorkloadPanel::switchEditor(const Knob& knob)
{
    auto* box = new QCheckBox;
    box->setMinimumHeight(24);
    connect(box, &QCheckBox::toggled, this, [this, &knob](bool on) { edit(knob, on ? "true" : "false"); });
    return {.widget = box, .show = [box](const QString& value) { box->setChecked(value == "true"); }};
}

void WorkloadPanel::edit(const Knob& knob, const QString& value)
{
    QString refusal;
    try {
        m_draft.setKnob(knob.key, value.toStdString());
    } catch (const InputError& error) {
        refusal = sentence(error.what());
        ++m_refusalCount;
    }
    // Also puts a refused or oddly spelt value back to what holds.
    showDraft();
    QLabel* label = std::ranges::find(m_editors, &knob, &Editor::knob)->refusal;
    setParagraph(label, refusal);
}

bool WorkloadPanel::commitTyping()
{
    const int earlier = m_refusalCount;
    for (const Editor& editor : m_editors) {
        if (editor.commit)
            editor.commit();
    }
    return m_refusalCount == earlier;
}

void WorkloadPanel::showDraft()
{
    const Workload& workload = m_draft.workload();
    const bool showsAll = m_showsAll->isChecked() || !m_draft.isLesson();
    const std::vector<const Knob*> main = mainKnobsOf(m_draft.file(), workload);
    m_showsAll->setVisible(m_draft.isLesson());
    for (QLabel* title : m_headings | std::views::drop(1))
        title->setVisible(showsAll);
    for (const Editor& editor : m_editors) {
        const QSignalBlocker quiet{editor.widget};
        editor.show(toQt(editor.knob->get(workload.knobs)));
        // One that has been turned stays in sight, since it bears on the result.
        const bool isTurned =
            m_draft.variant() == nullptr &&
            std::ranges::none_of(m_draft.file().variants, [&](const Variant& variant) {
                return editor.knob->get(variant.workload.knobs) == editor.knob->get(workload.knobs);
            });
        const bool bears = editor.knob->bearsOn(workload) &&
                           (showsAll || isTurned || std::ranges::count(main, editor.knob) > 0);
        editor.label->setVisible(bears);
        editor.widget->setVisible(bears);
        setParagraph(editor.refusal, {});
    }
    showVariants();
}

void WorkloadPanel::showVariants()
{
    const WorkloadFile& file = m_draft.file();
    QStringList names;
    for (const Variant& variant : file.variants)
        names << printable(variant.name);
    if (names != m_variantNames) {
        m_variantNames = names;
        qDeleteAll(m_variants->buttons());
        for (int index = 0; index < names.size(); ++index) {
            auto* button = new QPushButton{literalMenuText(names[index])};
            button->setObjectName("variant:" + names[index]);
            button->setCheckable(true);
            button->setMinimumWidth(1);
            setTone(button, "row");
            m_variants->addButton(button, index);
            m_variantColumn->insertWidget(index + 1, button);
        }
    }
    const Variant* current = m_draft.variant();
    for (int index = 0; index < names.size(); ++index) {
        m_variants->button(index)->setChecked(&file.variants[index] == current);
        m_variants->button(index)->setToolTip(literalHtml(printable(file.variants[index].summary)));
    }
    m_variantSummary->setText(current ? printable(current->summary) : "The knobs differ from every variant");
    // Two lines, so that the knobs below do not move under the pointer.
    m_variantSummary->setMinimumHeight(m_variantSummary->fontMetrics().lineSpacing() * 2 + 2);
    m_variantSummary->setAlignment(Qt::AlignTop);
    m_variantBox->setVisible(names.size() > 1 && !variantsRepeatAKnob(file));
}

} // namespace streamscope

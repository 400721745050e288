#include "panels/record_dialog.h"

#include "document/qt_text.h"
#include "panels/boxes.h"
#include "panels/dialogs.h"
#include "panels/file_dialogs.h"
#include "panels/launcher_form.h"
#include "panels/look.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

namespace streamscope {
namespace {

std::optional<Duration> durationIn(const QLineEdit& edit)
{
    const QString text = edit.text().trimmed();
    if (text.isEmpty())
        return std::nullopt;
    return parseOption(edit.accessibleName().toStdString(),
                       [&] { return parseTimeOption(text.toStdString()); });
}

class RecordDialog final : public FormDialog {
public:
    RecordDialog(QWidget* parent, RecentCommands& recent, std::function<void(RecordRequest)> chosen)
        : FormDialog(
              parent, "Record a program",
              "Any program that uses CUDA, unchanged: C++, PyTorch, JAX or CuPy. It is shown as it runs.",
              "&Record")
    {
        addRecentCommands(recent.all());
        form().addRow("Program", withBrowse(m_program, [this] {
                          askForFile(this, "Program to record", [this](const std::filesystem::path& path) {
                              m_program->setText(fromPath(path));
                          });
                      }));
        form().addRow("&Arguments", m_arguments);
        m_storesArguments->setObjectName("storesArguments");
        form().addRow("", m_storesArguments);
        m_launcher = new LauncherForm{form()};
        m_light->setObjectName("light");
        form().addRow("Keep", inRow({m_delay, m_duration, m_range}));
        form().addRow("", m_light);
        m_toggle->setObjectName("toggle");
        m_toggle->setToolTip("Loads the swaps into the program. It runs as written until you choose one.");
        form().addRow("", m_toggle);
        form().addRow("&Title", m_title);
        form().addRow("Save to", withBrowse(m_output, [this] {
                          askWhereToSave(this, "Record into", "recording", {{"Streamscope run", "sscope"}},
                                         [this](const std::filesystem::path& path) {
                                             m_output->setText(fromPath(path));
                                         });
                      }));
        if (!recent.all().empty())
            fill(recent.all().front());
        m_program->setFocus();
        setApply([this, &recent, chosen = std::move(chosen)] {
            const TypedCommand command = typed();
            RecordRequest parsed = requestFor(command);
            checkRequest(parsed);
            recent.add(command);
            chosen(std::move(parsed));
        });
    }

private:
    QBoxLayout* withBrowse(QLineEdit* edit, std::function<void()> browse)
    {
        auto* button = new QPushButton{"Browse…"};
        button->setAutoDefault(false);
        connect(button, &QPushButton::clicked, this, std::move(browse));
        return inRow({edit, button});
    }

    void addRecentCommands(const std::vector<TypedCommand>& recent)
    {
        if (recent.empty())
            return;
        QComboBox* box = comboBox("recent", "Recent commands");
        for (const TypedCommand& command : recent) {
            const QString where = toQt(command.launcher.command);
            box->addItem(command.program + ' ' + command.arguments +
                         (where.isEmpty() ? "" : "  (" + where + ')'));
        }
        connect(box, &QComboBox::activated, this, [this, recent](int index) { fill(recent.at(index)); });
        form().addRow("Re&cent", box);
    }

    /// Without the output: recording again must not replace the last recording unasked.
    TypedCommand typed() const
    {
        TypedCommand command{.program = m_program->text().trimmed(),
                             .arguments = m_arguments->text().trimmed(),
                             .storesArguments = m_storesArguments->isChecked(),
                             .launcher = m_launcher->launcher(),
                             .options = {{"light", m_light->isChecked()}, {"toggle", m_toggle->isChecked()}}};
        for (const QLineEdit* edit : {m_delay, m_duration, m_range, m_title})
            command.options[edit->objectName()] = edit->text().trimmed();
        return command;
    }

    void fill(const TypedCommand& command)
    {
        m_program->setText(command.program);
        m_arguments->setText(command.arguments);
        m_storesArguments->setChecked(command.storesArguments);
        m_launcher->setLauncher(command.launcher, command.variablesWithoutValue);
        m_light->setChecked(command.options["light"].toBool());
        m_toggle->setChecked(command.options["toggle"].toBool());
        for (QLineEdit* edit : {m_delay, m_duration, m_range, m_title})
            edit->setText(command.options[edit->objectName()].toString());
    }

    RecordRequest requestFor(const TypedCommand& command) const
    {
        return {.words = wordsOf(command),
                .options = {.light = m_light->isChecked(),
                            .delay = durationIn(*m_delay).value_or(Duration{}),
                            .duration = durationIn(*m_duration),
                            .range = m_range->text().trimmed().toStdString(),
                            .swapsMayChange = m_toggle->isChecked()},
                .launcher = command.launcher,
                .output = toPath(m_output->text().trimmed()),
                .title = m_title->text().trimmed().toStdString()};
    }

    QLineEdit* m_program = lineEdit("program", "Program", "./my_program, or python");
    QLineEdit* m_arguments =
        lineEdit("arguments", "Arguments", "With quotes as in a shell; nothing is expanded");
    QCheckBox* m_storesArguments = new QCheckBox{"Remember the arguments after the window closes"};
    QLineEdit* m_title = lineEdit("title", "Title", "The names of the program and its script");
    QLineEdit* m_delay = lineEdit("delay", "Keep from", "From: the start");
    QLineEdit* m_duration = lineEdit("duration", "Keep for", "For: all, or 5 s");
    QLineEdit* m_range = lineEdit("range", "Keep only this NVTX range", "NVTX range: any");
    QCheckBox* m_light = new QCheckBox{"GPU work only: lighter, but no call can be blamed"};
    QCheckBox* m_toggle = new QCheckBox{"Toggle its allocation while it runs"};
    QLineEdit* m_output = lineEdit("output", "Save to", "A new file in the cache folder");
    LauncherForm* m_launcher = nullptr;
};

} // namespace

void askWhatToRecord(QWidget* parent, RecentCommands& recent, std::function<void(RecordRequest)> chosen)
{
    (new RecordDialog{parent, recent, std::move(chosen)})->open();
}

} // namespace streamscope

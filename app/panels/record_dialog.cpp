#include "panels/record_dialog.h"

#include "document/preferences.h"
#include "document/qt_text.h"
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
    try {
        return parseDuration(text.toStdString() + (text.back().isDigit() ? "s" : ""));
    } catch (const InputError& error) {
        throw InputError(edit.accessibleName().toStdString() + ": " + error.what());
    }
}

class RecordDialog final : public FormDialog {
public:
    RecordDialog(QWidget* parent, std::function<void(RecordRequest)> chosen)
        : FormDialog(
              parent, "Record a program",
              "Any program that uses CUDA, unchanged: C++, PyTorch, JAX or CuPy. It is shown as it runs.",
              "&Record")
    {
        addRecentCommands();
        form().addRow("Program", withBrowse(m_program, [this] {
                          askForFile(this, "Program to record", [this](const std::filesystem::path& path) {
                              m_program->setText(fromPath(path));
                          });
                      }));
        form().addRow("&Arguments", m_arguments);
        m_launcher = new LauncherForm{form()};
        auto* keep = new QHBoxLayout;
        for (QLineEdit* edit : {m_delay, m_duration, m_range})
            keep->addWidget(edit);
        m_light->setObjectName("light");
        form().addRow("Keep", keep);
        form().addRow("", m_light);
        form().addRow("Save to", withBrowse(m_output, [this] {
                          askWhereToSave(this, "Record into", "recording", {{"Streamscope run", "sscope"}},
                                         [this](const std::filesystem::path& path) {
                                             m_output->setText(fromPath(path));
                                         });
                      }));
        if (const QVariantList recent = preferences::recentCommands.get(); !recent.isEmpty())
            fill(recent.front().toMap());
        m_program->setFocus();
        setApply([this, chosen = std::move(chosen)] {
            RecordRequest parsed = request();
            preferences::remember(preferences::recentCommands, QVariant{typed()});
            chosen(std::move(parsed));
        });
    }

private:
    QHBoxLayout* withBrowse(QLineEdit* edit, std::function<void()> browse)
    {
        auto* button = new QPushButton{"Browse…"};
        button->setAutoDefault(false);
        connect(button, &QPushButton::clicked, this, std::move(browse));
        auto* row = new QHBoxLayout;
        row->addWidget(edit);
        row->addWidget(button);
        return row;
    }

    void addRecentCommands()
    {
        const QVariantList recent = preferences::recentCommands.get();
        if (recent.isEmpty())
            return;
        QComboBox* box = comboBox("recent", "Recent commands");
        for (const QVariant& command : recent) {
            const QVariantMap map = command.toMap();
            const QString where = map["where"].toMap()["command"].toString();
            box->addItem(map["program"].toString() + ' ' + map["arguments"].toString() +
                         (where.isEmpty() ? "" : "  (" + where + ')'));
        }
        connect(box, &QComboBox::activated, this,
                [this, recent](int index) { fill(recent.at(index).toMap()); });
        form().addRow("Re&cent", box);
    }

    /// Without the output: recording again must not replace the last recording unasked.
    QVariantMap typed() const
    {
        QVariantMap map{{"where", preferences::stored(m_launcher->launcher())},
                        {"light", m_light->isChecked()}};
        for (const QLineEdit* edit : {m_program, m_arguments, m_delay, m_duration, m_range})
            map[edit->objectName()] = edit->text().trimmed();
        return map;
    }

    void fill(const QVariantMap& map)
    {
        for (QLineEdit* edit : {m_program, m_arguments, m_delay, m_duration, m_range})
            edit->setText(map[edit->objectName()].toString());
        m_light->setChecked(map["light"].toBool());
        m_launcher->setLauncher(preferences::launcherFrom(map["where"].toMap()));
    }

    RecordRequest request() const
    {
        // A file's name is taken to the letter. Anything else may be a whole command, pasted from a shell.
        const Launcher launcher = m_launcher->launcher();
        const std::string program = m_program->text().trimmed().toStdString();
        std::error_code ignored;
        const bool isFile =
            std::filesystem::is_regular_file(std::filesystem::path{launcher.folder} / program, ignored);
        std::vector<std::string> words = isFile ? std::vector{program} : splitCommand(program);
        if (words.empty())
            throw InputError("name the program to record");
        std::ranges::move(splitCommand(m_arguments->text().toStdString()), std::back_inserter(words));
        return {.words = std::move(words),
                .options = {.light = m_light->isChecked(),
                            .delay = durationIn(*m_delay).value_or(Duration{}),
                            .duration = durationIn(*m_duration),
                            .range = m_range->text().trimmed().toStdString()},
                .launcher = launcher,
                .output = toPath(m_output->text().trimmed())};
    }

    QLineEdit* m_program = lineEdit("program", "Program", "./my_program, or python");
    QLineEdit* m_arguments =
        lineEdit("arguments", "Arguments", "With quotes as in a shell; nothing is expanded");
    QLineEdit* m_delay = lineEdit("delay", "Keep from", "From: the start");
    QLineEdit* m_duration = lineEdit("duration", "Keep for", "For: all, or 5 s");
    QLineEdit* m_range = lineEdit("range", "Keep only this NVTX range", "NVTX range: any");
    QCheckBox* m_light = new QCheckBox{"GPU work only: lighter, but no call can be blamed"};
    QLineEdit* m_output = lineEdit("output", "Save to", "A new file in the cache folder");
    LauncherForm* m_launcher = nullptr;
};

} // namespace

void askWhatToRecord(QWidget* parent, std::function<void(RecordRequest)> chosen)
{
    (new RecordDialog{parent, std::move(chosen)})->open();
}

} // namespace streamscope

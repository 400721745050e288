#include "panels/launcher_form.h"

#include "document/qt_text.h"
#include "panels/boxes.h"
#include "protocol/doctor.h"

#include <QFormLayout>
#include <QPushButton>

namespace streamscope {
namespace {

/// Rich text: each check has its own mark and colour, since some can fail while others pass.
QString reportOf(const Diagnosis& diagnosis)
{
    const auto inColour = [](const QColor& colour, const QString& text) {
        return "<span style='color: " + colour.name() + "'>" + text.toHtmlEscaped() + "</span> ";
    };
    const Theme& theme = appTheme();
    QString rows;
    for (const Check& check : diagnosis.checks) {
        const QColor verdict = check.ok ? theme.better : theme.worse;
        rows += "<tr><td style='white-space: nowrap; padding-right: 8px'>" +
                inColour(verdict, (check.ok ? "✓ " : "✗ ") + toQt(check.subject)) + "</td><td>" +
                inColour(check.ok ? theme.quietText : verdict, sentence(check.finding)) +
                inColour(theme.text, sentence(check.remedy)) + "</td></tr>";
    }
    return "<table cellspacing='2'>" + rows + "</table>";
}

} // namespace

LauncherForm::LauncherForm(QFormLayout& form)
{
    m_environment->setObjectName("environment");
    m_environment->setPlaceholderText(
        "NAME=VALUE, one a line. The values are forgotten when the window closes");
    m_environment->setTabChangesFocus(true);
    m_environment->setFixedHeight(68);
    m_bundle->setEnabled(false);
    m_result->setTextFormat(Qt::RichText);
    // A wrapped label asks for the height that it needs at its least width.
    m_result->setMinimumWidth(520);
    auto* button = new QPushButton{"Check the &GPU"};
    button->setObjectName("check");
    button->setAutoDefault(false);
    addAll(new QVBoxLayout{this}, {{button, 0, Qt::AlignLeft}, m_result})->setContentsMargins({});

    form.addRow("&Launcher", m_command);
    form.addRow("&Bundle", m_bundle);
    form.addRow("&Folder", m_folder);
    form.addRow("&Environment", m_environment);
    form.addRow("", this);
    connect(m_command, &QLineEdit::textChanged, this,
            [this](const QString& text) { m_bundle->setEnabled(!text.trimmed().isEmpty()); });
    connect(button, &QPushButton::clicked, this, &LauncherForm::check);
}

void LauncherForm::setLauncher(const Launcher& launcher, const QStringList& variablesWithoutValue)
{
    m_command->setText(toQt(launcher.command));
    m_bundle->setText(toQt(launcher.bundle));
    m_folder->setText(toQt(launcher.folder));
    QStringList lines = variablesWithoutValue;
    for (const Setting& variable : launcher.environment)
        lines << toQt(variable.key + '=' + variable.value);
    m_environment->setPlainText(lines.join('\n'));
}

Launcher LauncherForm::launcher() const
{
    Launcher launcher{.command = m_command->text().trimmed().toStdString(),
                      .folder = m_folder->text().trimmed().toStdString()};
    if (!splitCommand(launcher.command).empty())
        launcher.bundle = m_bundle->text().trimmed().toStdString();
    for (const QString& line : m_environment->toPlainText().split('\n')) {
        if (!line.trimmed().isEmpty())
            launcher.environment.push_back(parseVariable(line.trimmed().toStdString()));
    }
    return launcher;
}

void LauncherForm::check()
{
    const auto report = [this](const QString& text, const char* tone) {
        m_result->setText(literalHtml(text));
        setTone(m_result, tone);
    };
    m_jobs.cancel();
    try {
        m_jobs.add([where = launcher()](const std::stop_token& stop) { return diagnose(where, stop); },
                   [this](const Diagnosis& found) { m_result->setText(reportOf(found)); },
                   [report](const QString& failure) { report(failure, "worse"); });
        report("Checking…", "quiet");
    } catch (const InputError& error) {
        report(sentence(error.what()), "worse");
    }
}

} // namespace streamscope

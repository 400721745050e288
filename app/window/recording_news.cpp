#include "window/recording_news.h"

#include "document/qt_text.h"

namespace streamscope {

Notification newsOfRecording(const RecordEnd& end, const std::filesystem::path& output)
{
    const bool failed = !end.failure.empty() || !end.fileFault.empty() || end.recorderFailed;
    QStringList lines{sentence(end.failure), sentence(end.fileFault)};
    if (end.exitStatus)
        lines << newsOfProgram(end).text;
    if (end.wroteOutput)
        lines << "Recorded " + toQt(counted(end.gpuOperations, "GPU operation")) + " in " + fromPath(output) +
                     '.';
    if (end.runsOn)
        lines << whereItRunsOn(*end.runsOn);
    for (const std::string& remark : end.remarks)
        lines << sentence(remark);
    lines.removeAll(QString{});
    const bool isPlain = end.runsOn || (end.remarks.empty() && end.exitStatus == 0);
    return {failed ? Severity::Error : (isPlain ? Severity::Info : Severity::Warning), lines.join(' ')};
}

Notification newsOfProgram(const RecordEnd& end)
{
    if (!end.exitStatus)
        return {Severity::Warning, sentence(end.failure)};
    return {end.exitStatus == 0 ? Severity::Info : Severity::Warning,
            QString{"The program ended with status %1."}.arg(*end.exitStatus)};
}

QString whereItRunsOn(const RunningProgram& program)
{
    QString text = "The program runs on";
    if (program.id != ProcessId::Unknown)
        text += QString{" as process %1"}.arg(static_cast<int>(program.id));
    if (!program.logFile.empty())
        text += ". Without this window, its output goes to " + printable(program.logFile);
    return text + '.';
}

} // namespace streamscope

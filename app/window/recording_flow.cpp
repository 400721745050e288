#include "window/recording_flow.h"

#include "document/preferences.h"
#include "document/qt_text.h"
#include "experiments/try_page.h"
#include "panels/dialogs.h"
#include "panels/file_dialogs.h"
#include "panels/record_dialog.h"
#include "panels/table_view.h"
#include "window/main_window.h"
#include "window/recording_news.h"

namespace streamscope {

RecordingFlow::RecordingFlow(MainWindow& window) : m_window(window), m_recorder(window.recorder())
{
    TablesPanel& tables = window.page().tables();
    connect(&window.page(), &RunPage::swapsChosen, this, &RecordingFlow::trySwaps);
    connect(&m_recorder, &RecordControl::swapsChanged, this, [this, &tables] {
        if (!m_recorder.swaps().empty() && m_recorder.swapState().inForce != m_recorder.swaps())
            tables.setCurrentWidget(&tables.runs());
    });
    connect(&m_recorder, &RecordControl::printed, &tables, &TablesPanel::appendOutput);
    connect(&m_recorder, &RecordControl::remarked, this,
            [this](const QString& text) { m_window.notices().post({Severity::Warning, text}); });
    connect(&m_recorder, &RecordControl::ended, this, &RecordingFlow::finish);
    connect(&m_recorder, &RecordControl::programEnded, this, [this](const RecordEnd& end) {
        if (m_recorder.runningOn())
            m_window.notices().post(newsOfProgram(end));
    });
}

void RecordingFlow::chooseProgram()
{
    askWhatToRecord(&m_window, m_recentCommands,
                    [this](RecordRequest request) { record(std::move(request)); });
}

void RecordingFlow::record(RecordRequest request)
{
    // The lab would share the GPU with the program, and distort both.
    m_window.stop();
    m_window.notices().clear();
    if (!request.passesThrough)
        m_window.page().tables().beginOutput();
    m_window.opener().cancelLessonTrace();
    m_window.session().setCurrent(RunNumber::None);
    m_recorder.start(std::move(request));
    emit beganOrEnded();
    m_window.showTimeline();
}

void RecordingFlow::endProgram()
{
    askWhetherToEnd(&m_window, m_recorder.programName(), m_recorder.hasAskedProgramToEnd(),
                    [this] { m_recorder.endProgram(); });
}

void RecordingFlow::finish(RunNumber number, const RecordEnd& end)
{
    Notification news = newsOfRecording(end, m_recorder.output());
    const RunEntry* entry = m_window.session().find(number);
    if (entry != nullptr && end.wroteOutput && entry->run->trace().evictedSpans() > 0) {
        news.text += " The chart holds only the latest.";
        news.actionName = "Open all of it";
        news.action = [this, path = fromPath(m_recorder.output())] { m_window.opener().open({path}); };
    } else if (end.runsOn) {
        news.actionName = "End the program…";
        news.action = [this] { endProgram(); };
    } else if (entry == nullptr) {
        news.actionName = "Record…";
        news.action = [this] { chooseProgram(); };
    }
    if (entry != nullptr && end.wroteOutput)
        rememberFile(m_recorder.output());
    emit beganOrEnded();
    m_window.notices().post(std::move(news));
}

void RecordingFlow::trySwaps(CauseSet causes)
{
    m_window.tabs().open(tryExperiment);
    if (auto* page = qobject_cast<ExperimentPage*>(m_window.tabs().currentWidget()); !page->isBusy())
        aimTryPage(*page, causes);
}

} // namespace streamscope

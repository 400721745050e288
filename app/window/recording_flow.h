#pragma once

#include "document/recent_commands.h"
#include "document/record_control.h"
#include "explain/cause.h"

namespace streamscope {

class MainWindow;

/// Leads the window through a recording of the user's program, from its dialog to the news of its end.
class RecordingFlow final : public QObject {
    Q_OBJECT

public:
    explicit RecordingFlow(MainWindow& window);

    void chooseProgram();
    void record(RecordRequest request);
    /// Asks first.
    void endProgram();

signals:
    void beganOrEnded();

private:
    void finish(RunNumber number, const RecordEnd& end);
    void trySwaps(CauseSet causes);

    MainWindow& m_window;
    RecordControl& m_recorder;
    RecentCommands m_recentCommands;
};

} // namespace streamscope

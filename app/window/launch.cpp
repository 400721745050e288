#include "window/launch.h"

#include "base/installation.h"
#include "document/application.h"
#include "document/qt_text.h"
#include "window/main_window.h"
#include "window/recording_news.h"

#include <QApplication>
#include <QTextStream>

namespace streamscope {

int runWindow(const WindowStart& start)
{
    // Qt would abort, with advice to reinstall the program.
    if (!environmentVariable("DISPLAY") && !environmentVariable("WAYLAND_DISPLAY") &&
        !environmentVariable("QT_QPA_PLATFORM")) {
        throw InputError(
            "there is no display to open the window on. The commands need none: see streamscope --help. "
            "To watch this machine's GPU, open the window on your own and choose Run > Run on");
    }
    const Application application;
    QApplication::setApplicationVersion(toQt(productVersion()));
    QApplication::setDesktopFileName("streamscope");
    MainWindow window{start};
    window.show();
    QApplication::exec();
    const RecordControl& recorder = window.recorder();
    if (recorder.hasProgram() && recorder.runningOn())
        QTextStream{stderr} << "streamscope: " << whereItRunsOn(*recorder.runningOn()) << '\n';
    if (recorder.hasCommandLineProgram()) {
        QObject::connect(&recorder, &RecordControl::programEnded, qApp, &QCoreApplication::quit,
                         Qt::QueuedConnection);
        QApplication::exec();
    }
    return window.exitStatus();
}

} // namespace streamscope

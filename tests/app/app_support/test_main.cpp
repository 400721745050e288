#include "support/files.h"

#include <gmock/gmock.h>

#include <QApplication>
#include <QSettings>

// Tests of the app need no display, and leave the user's own settings alone.
int main(int count, char** arguments)
{
    testing::InitGoogleMock(&count, arguments);
    if (GTEST_FLAG_GET(list_tests))
        return RUN_ALL_TESTS();
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const streamscope::test::ScratchFolder settings;
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope,
                       QString::fromStdString(settings.path()));
    const QApplication application{count, arguments};
    return RUN_ALL_TESTS();
}

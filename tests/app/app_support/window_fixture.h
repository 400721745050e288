#pragma once

#include "app_support/window_driver.h"
#include "base/installation.h"
#include "support/files.h"

#include <gmock/gmock.h>

#include <QSettings>

namespace streamscope::test {

/// Fresh settings, and a worker that plays the real recordings through the pipe in place of a GPU.
struct ReplayedGpu {
    /// `fault` is one of tests/stand_ins/replay_worker.cpp's.
    explicit ReplayedGpu(const char* fault = "none")
    {
        QSettings{"streamscope", "streamscope"}.clear();
        qputenv("STREAMSCOPE_ENGINE", (programDirectory() / "replay-worker").c_str());
        failNextWorker(fault);
    }

    static void failNextWorker(const char* fault) { qputenv("REPLAY_FAULT", fault); }

    ScratchFolder folder;
};

/// The window, open on the sandbox's first recording.
class WindowTest : public testing::Test, public ReplayedGpu, public WindowDriver {
public:
    WindowTest() { openLesson("sandbox:preallocated"); }

    void openLesson(const QString& name)
    {
        window.opener().open({name});
        await("the recording", [&] { return current().name == name; });
    }
};

} // namespace streamscope::test

#pragma once

#include "export/canvas.h"
#include "support/files.h"

#include <optional>

namespace streamscope::test {

/// An application that needs no display, and leaves the user's own settings alone.
class TestApplication {
public:
    TestApplication()
    {
        // The offscreen platform remarks on every window that it is given.
        qputenv("QT_LOGGING_RULES", "default.warning=false");
        qputenv("XDG_CONFIG_HOME", m_settings.path().c_str());
        qputenv("XDG_CACHE_HOME", m_settings.path().c_str());
        m_application = offscreenApplication();
    }

private:
    ScratchFolder m_settings;
    std::unique_ptr<Application> m_application;
};

} // namespace streamscope::test

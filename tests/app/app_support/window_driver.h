#pragma once

#include "window/main_window.h"

#include <QDialog>

namespace streamscope::test {

/// Runs the event loop until `condition` holds. False if it has not by then.
bool eventually(const std::function<bool()>& condition, Duration patience = std::chrono::seconds{30});
void pass(Duration time);
/// The text of a panel's visible labels, one a line.
std::string shownText(const QWidget& panel);

/// The real window, worked through its own buttons, editors and dialogs. Whatever a member cannot find or
/// wait for is a std::runtime_error that names it.
class WindowDriver {
public:
    explicit WindowDriver(const WindowStart& start = {.arguments = {"sandbox"}});

    /// By object name. The first that is visible.
    template <typename Widget = QWidget>
    Widget& find(const QString& name = {})
    {
        Widget* found = nullptr;
        await("the widget '" + name.toStdString() + "'", [&] {
            for (Widget* widget : window.findChildren<Widget*>(name)) {
                if (found == nullptr && widget->isVisible())
                    found = widget;
            }
            return found != nullptr;
        });
        return *found;
    }

    /// "gpu" or "model". Throws GpuError where there is no GPU for it.
    void useBackend(const QString& backend);
    QAction& action(const QString& name);
    void trigger(const QString& name);
    void click(const QString& button);
    /// Replaces an editor's text, and presses Enter unless told not to.
    void type(const QString& editor, const QString& text, bool enters = true);
    /// Answers the file dialog that is open or about to be.
    void chooseFile(const std::filesystem::path& path);
    void clickSpan(const QString& label, std::size_t occurrence = 0) const;

    void await(const std::string& what, const std::function<bool()>& condition) const;
    /// Waits for the notice bar to hold `part`, and returns all that it says.
    std::string awaitNotice(const QString& part) const;
    /// Waits until the figures on show are those of a complete pass with this knob's value.
    RunPtr awaitPass(std::string_view knob, std::string_view value);
    void awaitIdle() const;
    void awaitFindings();

    const RunEntry& current();
    const Chart& chart() const { return window.page().timeline().chart(); }

    MainWindow window;
};

} // namespace streamscope::test

#include "app_support/window_driver.h"

#include "document/qt_text.h"

#include <QAbstractButton>
#include <QAction>
#include <QCheckBox>
#include <QEventLoop>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QTest>

namespace streamscope::test {

using namespace std::chrono_literals;

bool eventually(const std::function<bool()>& condition, Duration patience)
{
    const Time deadline = monotonicNow() + patience;
    while (!condition()) {
        if (monotonicNow() > deadline)
            return false;
        pass(2ms);
    }
    return true;
}

std::string shownText(const QWidget& panel)
{
    QStringList lines;
    for (const QLabel* label : panel.findChildren<QLabel*>()) {
        if (label->isVisibleTo(&panel))
            lines << label->text();
    }
    return lines.join('\n').toStdString();
}

void pass(Duration time)
{
    // QTest::qWait sleeps between events, which would add to every delay that is measured.
    QEventLoop loop;
    QTimer::singleShot(std::chrono::ceil<std::chrono::milliseconds>(time), Qt::PreciseTimer, &loop,
                       &QEventLoop::quit);
    loop.exec();
    QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
}

WindowDriver::WindowDriver(const WindowStart& start) : window(start)
{
    window.resize(1366, 740);
    window.show();
    await("the window to be active", [this] { return window.isActiveWindow(); });
    window.findChild<QCheckBox*>("allKnobs")->setChecked(true);
}

void WindowDriver::await(const std::string& what, const std::function<bool()>& condition) const
{
    if (!eventually(condition))
        throw std::runtime_error("waited in vain for " + what +
                                 "; the notice says: " + window.notices().text().toStdString());
}

void WindowDriver::useBackend(const QString& backend)
{
    await("the search for a GPU", [this] { return window.lab().diagnosis().has_value(); });
    if (backend == "gpu" && !window.lab().diagnosis()->canRunOnGpu())
        throw GpuError(window.lab().diagnosis()->obstacle());
    trigger("backend:" + backend);
}

QAction& WindowDriver::action(const QString& name)
{
    auto* found = window.findChild<QAction*>(name);
    if (found == nullptr)
        throw std::runtime_error("there is no action " + name.toStdString());
    return *found;
}

void WindowDriver::trigger(const QString& name)
{
    await(name.toStdString() + " to be enabled", [&] { return action(name).isEnabled(); });
    action(name).trigger();
}

void WindowDriver::click(const QString& button)
{
    QTest::mouseClick(&find<QAbstractButton>(button), Qt::LeftButton);
}

void WindowDriver::type(const QString& editor, const QString& text, bool enters)
{
    QWidget& widget = find(editor);
    widget.setFocus();
    QTest::keyClick(&widget, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClick(&widget, Qt::Key_Delete);
    QTest::keyClicks(&widget, text);
    if (enters)
        QTest::keyClick(&widget, Qt::Key_Return);
}

void WindowDriver::chooseFile(const std::filesystem::path& path)
{
    auto& dialog = find<QFileDialog>();
    dialog.findChild<QLineEdit*>("fileNameEdit")->setText(fromPath(path));
    static_cast<QDialog&>(dialog).accept();
}

void WindowDriver::clickSpan(const QString& label, std::size_t occurrence) const
{
    const Run& run = *chart().sections.at(0).run;
    std::vector<SpanId> spans;
    for (const SpanId span : run.trace().spanIds()) {
        if (run.label(span) == label)
            spans.push_back(span);
    }
    std::ranges::sort(spans, {}, [&run](SpanId span) { return run.trace().start(span); });
    const TimelineView& view = window.page().timeline();
    const QPointF middle = view.chartGeometry().rectOf(SpanPlace{0, spans.at(occurrence)}).value().center();
    QTest::mouseClick(&view.canvas(), Qt::LeftButton, {}, (middle * view.scene().magnification).toPoint());
}

std::string WindowDriver::awaitNotice(const QString& part) const
{
    await("a notice with '" + part.toStdString() + "'",
          [&] { return window.notices().text().contains(part); });
    return window.notices().text().toStdString();
}

RunPtr WindowDriver::awaitPass(std::string_view knob, std::string_view value)
{
    const RunPtr& shown = window.page().figures().content().run;
    await(fmt::format("a pass with {} = {}", knob, value), [&] {
        if (!shown || shown->trace().outcome().ending != Ending::Complete || !current().wasRunHere)
            return false;
        return knobNamed(knob).get(workloadOf(shown->info()).value().knobs) == value;
    });
    return shown;
}

void WindowDriver::awaitIdle() const
{
    await("the run to end", [this] { return !window.isBusy(); });
}

void WindowDriver::awaitFindings()
{
    const Study& study = window.page().study();
    await("the findings",
          [&] { return study.insight() != nullptr && study.insight()->scope->whole == current().run; });
}

const RunEntry& WindowDriver::current()
{
    await("a run", [this] { return window.session().current() != nullptr; });
    return *window.session().current();
}

} // namespace streamscope::test

#pragma once

#include "document/job_queue.h"
#include "document/run.h"
#include "export/canvas.h"
#include "lab/sm_load.h"
#include "timeline/theme.h"
#include "timeline/viewport.h"

#include <QWidget>

namespace streamscope {

/// A row for each SM, filled as far as blocks fill it and in their streams' colours, under the same for the
/// whole GPU. It zooms and pans like the timeline.
class SmChart final : public QWidget {
public:
    SmChart();

    void setLoad(std::shared_ptr<const SmLoad> load, Provenance provenance);
    void setTheme(const Theme& theme);
    /// The view as it is. Any thread may draw it.
    Drawing drawing() const;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    Viewport whole() const;
    void setViewport(Viewport viewport);
    void redraw();

    std::shared_ptr<const SmLoad> m_load;
    Provenance m_provenance = Provenance::Measured;
    const Theme* m_theme = &Theme::light();
    Viewport m_viewport;
    double m_dragX = 0;
    QImage m_frame;
    bool m_isStale = false;
    JobQueue m_jobs;
};

} // namespace streamscope

#pragma once

#include "document/job_queue.h"
#include "export/poster.h"

#include <QDialog>

class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QLineEdit;
class QSpinBox;

namespace streamscope {

/// Shows a picture as it will be, and takes its title, extent, size and format.
class ExportDialog final : public QDialog {
    Q_OBJECT

public:
    /// `view` is the chart as the window shows it.
    ExportDialog(Poster view, QWidget* parent);

    Poster poster() const;
    double scale() const;
    /// "png", "svg" or "pdf".
    QString format() const;

signals:
    void saveRequested();
    void copyRequested();

private:
    void preview();

    Poster m_view;
    QLineEdit* m_title;
    QComboBox* m_extent;
    QComboBox* m_format;
    QComboBox* m_theme;
    QSpinBox* m_width;
    QDoubleSpinBox* m_scale;
    QLabel* m_size;
    QLabel* m_picture;
    JobQueue m_jobs;
};

} // namespace streamscope

#pragma once

#include "document/job_queue.h"
#include "export/poster.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QFormLayout;
class QLabel;
class QLineEdit;

namespace streamscope {

/// Shows a picture as it will be, and takes its words, extent, lanes, size and format.
class ExportDialog final : public QDialog {
    Q_OBJECT

public:
    /// `view` is the chart as the window shows it.
    ExportDialog(Poster view, QWidget* parent);

    Poster poster() const;
    /// "png", "svg" or "pdf".
    QString format() const;

signals:
    void saveRequested();
    void copyRequested();

private:
    QFormLayout* makeForm();
    Preset preset() const;
    /// Of the width and the height.
    Length unit() const;
    void showPreset();
    void preview();

    Poster m_view;
    QComboBox* m_preset;
    QLineEdit* m_title;
    std::vector<QLineEdit*> m_names;
    QLineEdit* m_note;
    QCheckBox* m_callout;
    std::vector<QCheckBox*> m_lanes; ///< By LaneSort.
    QComboBox* m_extent;
    QComboBox* m_format;
    QComboBox* m_theme;
    QDoubleSpinBox* m_width;
    QDoubleSpinBox* m_height;
    QDoubleSpinBox* m_typeSize;
    QDoubleSpinBox* m_scale;
    QLabel* m_size;
    QLabel* m_picture;
    JobQueue m_jobs;
};

} // namespace streamscope

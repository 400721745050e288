#pragma once

#include "panels/look.h"

#include <QFrame>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QTimer>
#include <functional>

namespace streamscope {

enum class Severity : std::uint8_t { Info, Warning, Error };

struct Notification {
    Severity severity = Severity::Info;
    QString text;
    QString actionName; ///< Empty for no button.
    std::function<void()> action;
};

/// One message above the chart. It takes the place of a dialog, which would stop a live run being watched.
class NoticeBar final : public QFrame {
public:
    NoticeBar();

    void post(Notification notification);
    void postError(const QString& text) { post({Severity::Error, text}); }
    /// Goes away by itself.
    void postBriefly(const QString& text);
    /// Adds a progress bar to the message. Below 0 it only shows activity.
    void setProgress(double fraction);
    void clear();
    /// Clears it if this is what it says.
    void withdraw(const QString& text);

    /// Empty while it is hidden.
    const QString& text() const { return m_notification.text; }
    Severity severity() const { return m_notification.severity; }

private:
    Notification m_notification;
    QLabel* m_label = paragraph();
    QProgressBar* m_progress = new QProgressBar;
    QPushButton* m_button = new QPushButton;
    QTimer* m_expiry = new QTimer{this};
};

} // namespace streamscope

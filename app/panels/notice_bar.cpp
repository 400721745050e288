#include "panels/notice_bar.h"

#include "panels/boxes.h"

#include <QToolButton>

namespace streamscope {
namespace {

constexpr int progressSteps = 1000;
constexpr qsizetype longestShown = 700;

} // namespace

NoticeBar::NoticeBar()
{
    QToolButton* close = iconButton("close", "Dismiss");
    m_button->setObjectName("noticeAction");
    m_button->setAccessibleName("Act on the message");
    m_progress->setFixedWidth(180);
    m_progress->setTextVisible(false);
    addAll(new QHBoxLayout{this}, {{m_label, 1}, m_progress, m_button, close})
        ->setContentsMargins(12, 4, 6, 4);
    m_expiry->setSingleShot(true);
    m_expiry->setInterval(std::chrono::seconds{5});
    connect(m_expiry, &QTimer::timeout, this, &NoticeBar::clear);
    connect(close, &QToolButton::clicked, this, &NoticeBar::clear);
    connect(m_button, &QPushButton::clicked, this, [this] {
        const std::function<void()> action = m_notification.action;
        clear();
        action();
    });
    setAccessibleName("Message");
    setMinimumHeight(m_button->sizeHint().height() + 8);
    hide();
}

void NoticeBar::post(Notification notification)
{
    m_notification = std::move(notification);
    m_expiry->stop();
    setTone(this, std::array{"info", "warning", "error"}.at(indexOf(m_notification.severity)));
    const QString& text = m_notification.text;
    m_label->setText(text.size() > longestShown ? text.left(longestShown) + u'…' : text);
    setAccessibleDescription(text);
    m_button->setText(m_notification.actionName);
    m_button->setVisible(!m_notification.actionName.isEmpty());
    m_progress->hide();
    show();
}

void NoticeBar::postBriefly(const QString& text)
{
    post({.text = text});
    m_expiry->start();
}

void NoticeBar::setProgress(double fraction)
{
    m_progress->setRange(0, fraction < 0 ? 0 : progressSteps);
    m_progress->setValue(qRound(fraction * progressSteps));
    m_progress->show();
}

void NoticeBar::withdraw(const QString& text)
{
    if (text == m_notification.text)
        clear();
}

void NoticeBar::clear()
{
    m_notification = {};
    hide();
}

} // namespace streamscope

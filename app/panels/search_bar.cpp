#include "panels/search_bar.h"

#include "panels/look.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QToolButton>

namespace streamscope {

SearchBar::SearchBar() : m_edit(new QLineEdit), m_result(plainLabel({}, "quiet"))
{
    m_edit->setObjectName("search");
    m_edit->setAccessibleName("Find spans by name");
    m_edit->setPlaceholderText("Find spans");
    m_edit->addAction(themedIcon("search"), QLineEdit::LeadingPosition);
    m_edit->setFixedWidth(170);
    setFocusProxy(m_edit);
    auto* row = new QHBoxLayout{this};
    row->setContentsMargins({});
    row->setSpacing(2);
    row->addStretch();
    row->addWidget(m_result);
    for (const bool backwards : {true, false}) {
        QToolButton* step = backwards ? iconButton("up", "Previous match") : iconButton("down", "Next match");
        step->hide();
        row->addWidget(step);
        connect(step, &QToolButton::clicked, this, [this, backwards] { emit stepRequested(backwards); });
        connect(m_edit, &QLineEdit::textChanged, step, [this, step] { step->setVisible(!text().isEmpty()); });
    }
    row->addWidget(m_edit);
    connect(m_edit, &QLineEdit::textChanged, this, &SearchBar::textChanged);
}

QString SearchBar::text() const
{
    return m_edit->text().trimmed();
}

void SearchBar::begin()
{
    m_edit->setFocus();
    m_edit->selectAll();
}

void SearchBar::clear()
{
    m_edit->clear();
}

void SearchBar::setResult(const QString& result)
{
    m_result->setText(result);
}

void SearchBar::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        emit stepRequested(event->modifiers().testFlag(Qt::ShiftModifier));
    } else if (event->key() == Qt::Key_Escape) {
        clear();
        emit dismissed();
    } else {
        QWidget::keyPressEvent(event);
    }
}

} // namespace streamscope

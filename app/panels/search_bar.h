#pragma once

#include <QWidget>

class QLabel;
class QLineEdit;

namespace streamscope {

/// Enter goes to the next match and Shift+Enter to the one before. Escape clears.
class SearchBar final : public QWidget {
    Q_OBJECT

public:
    SearchBar();

    QString text() const;
    /// Takes the focus, with the last search selected.
    void begin();
    void clear();
    /// "3 of 120".
    void setResult(const QString& result);

signals:
    void textChanged();
    void stepRequested(bool backwards);
    void dismissed();

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    QLineEdit* m_edit;
    QLabel* m_result;
};

} // namespace streamscope

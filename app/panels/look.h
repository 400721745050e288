#pragma once

#include "timeline/theme.h"

#include <QIcon>

class QComboBox;
class QLabel;
class QLineEdit;
class QScrollArea;
class QSplitter;
class QTextEdit;
class QToolButton;
class QVBoxLayout;

// The window's style, and the small widgets that panels are made of.
namespace streamscope {

class TimelineView;

/// How much larger text is in presentation mode.
inline constexpr double presentationMagnification = 1.4;

/// Sets the font, palette and style sheet of the whole application.
void applyTheme(const Theme& theme, double magnification = 1);
const Theme& appTheme();
double appMagnification();

/// Gives a chart the application's theme and magnification.
void followLook(TimelineView& view);

QIcon appIcon();
/// From resources/icons, in the text colour of whatever theme is current.
QIcon themedIcon(const char* name, bool isOnAccent = false);

/// Chooses among the style sheet's looks for a widget, such as "quiet" or "card".
void setTone(QWidget* widget, const char* tone);

/// A label that shows its text to the letter, whatever markup that holds.
QLabel* plainLabel(const QString& text = {}, const char* tone = "");
/// The same, wrapped and selectable. A word too long for it does not widen its panel.
QLabel* paragraph(const QString& text = {}, const char* tone = "");
/// Lets a paragraph break inside long C++ names too, and hides it while it is empty.
void setParagraph(QLabel* label, const QString& text);
/// As tall as its text. It breaks lines anywhere without adding a character, so that copied code compiles.
QTextEdit* codeBlock(const char* name, const QString& label);
QLabel* heading(const QString& text);
void setWeight(QWidget* widget, QFont::Weight weight, int pixels = 0);

QToolButton* iconButton(const char* icon, const QString& name);

/// `name` is the object's, and `label` is what a screen reader says. A combo box's items do not widen it.
QComboBox* comboBox(const char* name, const QString& label);
QLineEdit* lineEdit(const char* name, const QString& label, const QString& placeholder = {});

struct Pane {
    QWidget* widget = nullptr;
    int size = 0;
    int stretch = 0; ///< Its share of any change in the splitter's size.
};

/// The window remembers its sizes under `name`.
QSplitter* makeSplitter(const char* name, Qt::Orientation orientation, std::initializer_list<Pane> panes);

/// Fills `area` with a column that scrolls.
QVBoxLayout* scrollingColumn(QScrollArea* area);

} // namespace streamscope

#include "window/remembered_look.h"

#include "document/preferences.h"
#include "panels/look.h"

#include <QApplication>
#include <QSplitter>

namespace streamscope {

const Theme& applyPreferredTheme(double magnification)
{
    // Asked before the first theme replaces the desktop's palette.
    static const bool isDesktopDark = QApplication::palette().color(QPalette::Window).lightness() < 128;
    const QString name = preferences::theme.get();
    applyTheme(name == "dark" || (name != "light" && isDesktopDark) ? Theme::dark() : Theme::light(),
               magnification);
    return appTheme();
}

QVariantMap layoutOf(const QWidget& top)
{
    QVariantMap state;
    for (const QSplitter* splitter : top.findChildren<QSplitter*>())
        state[splitter->objectName()] = splitter->saveState();
    return state;
}

void restoreLayout(QWidget& top, const QVariantMap& state)
{
    for (QSplitter* splitter : top.findChildren<QSplitter*>())
        splitter->restoreState(state.value(splitter->objectName()).toByteArray());
}

} // namespace streamscope

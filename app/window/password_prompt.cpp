#include "window/password_prompt.h"

#include "document/application.h"
#include "document/qt_text.h"
#include "panels/look.h"
#include "window/remembered_look.h"

#include <QInputDialog>
#include <QLabel>

#include <cstdio>
#include <cstdlib>

namespace streamscope {

int answerLauncherPrompt(const std::string& question)
{
    const Application application;
    applyPreferredTheme(1);
    QInputDialog dialog;
    dialog.setWindowTitle("Streamscope: ssh asks");
    dialog.setWindowIcon(appIcon());
    dialog.setLabelText(toQt(question));
    const bool isAboutHostKey = question.find("(yes/no") != std::string::npos;
    dialog.setTextEchoMode(isAboutHostKey ? QLineEdit::Normal : QLineEdit::Password);
    for (QLabel* label : dialog.findChildren<QLabel*>()) {
        label->setTextFormat(Qt::PlainText); // The server words it.
        label->setMinimumWidth(std::max(label->sizeHint().width(), 380));
    }
    if (dialog.exec() != QDialog::Accepted)
        return EXIT_FAILURE;
    return std::puts(dialog.textValue().toUtf8().constData()) >= 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace streamscope

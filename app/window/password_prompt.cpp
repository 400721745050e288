#include "window/password_prompt.h"

#include "document/application.h"
#include "document/qt_text.h"

#include <QInputDialog>

#include <cstdio>

namespace streamscope {

int answerLauncherPrompt(const std::string& question)
{
    const Application application;
    QInputDialog dialog;
    dialog.setWindowTitle("Streamscope: ssh asks");
    dialog.setLabelText(toQt(question));
    const bool isAboutHostKey = question.find("(yes/no") != std::string::npos;
    dialog.setTextEchoMode(isAboutHostKey ? QLineEdit::Normal : QLineEdit::Password);
    for (QLabel* label : dialog.findChildren<QLabel*>())
        label->setTextFormat(Qt::PlainText); // The server words it.
    return dialog.exec() == QDialog::Accepted && std::puts(dialog.textValue().toUtf8().constData()) >= 0 ? 0
                                                                                                         : 1;
}

} // namespace streamscope

#include "document/qt_text.h"

#include <QLocale>

namespace streamscope {

QString printable(std::string_view text)
{
    constexpr std::size_t longest = 4000;
    QString line = toQt(text.substr(0, longest));
    for (QChar& character : line) {
        if (character.category() == QChar::Other_Control || character.isNonCharacter())
            character = u' ';
    }
    return text.size() > longest ? line + u'…' : line;
}

QString literalHtml(const QString& text)
{
    return "<span style='white-space: pre-wrap'>" + text.toHtmlEscaped() + "</span>";
}

QString literalMenuText(QString text)
{
    return text.replace('&', "&&");
}

QString sentence(std::string_view message)
{
    QString text = toQt(message).trimmed();
    if (text.isEmpty())
        return text;
    // A file's name, a key or a call such as cudaFree keeps its spelling.
    const QString firstWord = text.section(' ', 0, 0);
    if (std::ranges::all_of(firstWord, [](QChar character) { return character.isLower(); }))
        text[0] = text[0].toUpper();
    return QStringLiteral(".?!").contains(text.back()) ? text : text + '.';
}

QString percent(double share)
{
    return QString::number(share * 100, 'f', 0) + '%';
}

QString grouped(std::int64_t number)
{
    return QLocale{QLocale::English}.toString(static_cast<qlonglong>(number));
}

} // namespace streamscope

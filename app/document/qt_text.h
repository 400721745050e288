#pragma once

#include "base/quantities.h"

#include <QString>

#include <filesystem>

// Between the engine's UTF-8 and Qt's strings.
namespace streamscope {

inline QString toQt(std::string_view text)
{
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

inline QString toQt(Duration duration)
{
    return toQt(formatDuration(duration));
}

inline QString toQt(Bytes bytes)
{
    return toQt(formatBytes(bytes));
}

inline std::filesystem::path toPath(const QString& text)
{
    return text.toStdString();
}

inline QString fromPath(const std::filesystem::path& path)
{
    return toQt(path.native());
}

/// Text from a file as one printable line of bounded length. Control characters would break an SVG.
QString printable(std::string_view text);

/// Text that a label or a tooltip shows to the letter, wrapped, whatever markup it holds.
QString literalHtml(const QString& text);

/// For menus, buttons and tabs, which take a lone ampersand for a shortcut.
QString literalMenuText(QString text);

/// With a capital and a full stop: the engine's messages have neither.
QString sentence(std::string_view message);

/// "87%".
QString percent(double share);

/// "1,234,567".
QString grouped(std::int64_t number);

} // namespace streamscope

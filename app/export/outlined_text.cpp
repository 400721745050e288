#include "export/outlined_text.h"

#include "timeline/theme.h"

#include <QGlyphRun>
#include <QRegularExpression>
#include <QTextLayout>
#include <QXmlStreamReader>

namespace streamscope {
namespace {

QString coordinates(QPointF point)
{
    return QString::number(point.x(), 'f', 2) + ' ' + QString::number(point.y(), 'f', 2) + ' ';
}

QString pathData(const QPainterPath& path)
{
    constexpr std::array commands{"M", "L", "C", ""};
    QString data;
    for (int index = 0; index < path.elementCount(); ++index)
        data += commands.at(path.elementAt(index).type) + coordinates(path.elementAt(index));
    return data;
}

/// Each is defined once, and then used by its id.
class Glyphs {
public:
    QString idOf(const QRawFont& font, quint32 glyph)
    {
        const auto [entry, isNew] = m_ids.try_emplace(
            {font.familyName(), font.weight(), font.pixelSize(), glyph}, "g" + QString::number(m_ids.size()));
        if (isNew)
            m_definitions +=
                "<path id=\"" + entry->second + "\" d=\"" + pathData(font.pathForGlyph(glyph)) + "\"/>\n";
        return entry->second;
    }
    const QString& definitions() const { return m_definitions; }

private:
    std::map<std::tuple<QString, int, qreal, quint32>, QString> m_ids;
    QString m_definitions;
};

QString outlinesOf(const QString& element, Glyphs& glyphs)
{
    QXmlStreamReader reader{element};
    reader.readNextStartElement();
    const QXmlStreamAttributes attributes = reader.attributes();
    const auto number = [&attributes](const char* name) { return attributes.value(name).toDouble(); };
    const bool isBold = number("font-weight") > static_cast<int>(QFont::Normal);
    QTextLayout layout{reader.readElementText(), appFont(std::max(qRound(number("font-size")), 1),
                                                         isBold ? QFont::DemiBold : QFont::Normal)};
    layout.beginLayout();
    const QTextLine line = layout.createLine();
    layout.endLayout();

    QString outlines = R"(<g stroke="none" fill-rule="nonzero" fill=")" +
                       attributes.value("fill").toString() + "\" fill-opacity=\"" +
                       attributes.value("fill-opacity").toString() + "\" transform=\"translate(" +
                       coordinates({number("x"), number("y") - line.ascent()}).trimmed() + ")\">";
    for (const QGlyphRun& run : layout.glyphRuns()) {
        const QList<QPointF> places = run.positions();
        for (qsizetype index = 0; const quint32 glyph : run.glyphIndexes()) {
            const QPointF place = places[index++];
            outlines += QString{R"(<use xlink:href="#%1" x="%2" y="%3"/>)"}
                            .arg(glyphs.idOf(run.rawFont(), glyph))
                            .arg(place.x(), 0, 'f', 1)
                            .arg(place.y(), 0, 'f', 1);
        }
    }
    return outlines + "</g>\n";
}

} // namespace

QString withOutlinedText(const QString& svg)
{
    const QRegularExpression textElement{"<text [^>]*>[^<]*</text>"};
    const QRegularExpression opacity{R"(^(<text [^>]*?fill-opacity=")[^"]*)"};
    Glyphs glyphs;
    QString outlined;
    qsizetype copied = 0;
    for (const QRegularExpressionMatch& match : textElement.globalMatch(svg)) {
        outlined += svg.mid(copied, match.capturedStart() - copied) + outlinesOf(match.captured(), glyphs) +
                    match.captured().replace(opacity, R"(\1 0)");
        copied = match.capturedEnd();
    }
    outlined += svg.mid(copied);
    return outlined.insert(outlined.indexOf("</defs>"), glyphs.definitions());
}

} // namespace streamscope

#include "panels/look.h"

#include "base/installation.h"
#include "document/qt_text.h"
#include "timeline/timeline_view.h"

#include <QAbstractTextDocumentLayout>
#include <QApplication>
#include <QBoxLayout>
#include <QComboBox>
#include <QFile>
#include <QIconEngine>
#include <QLabel>
#include <QLineEdit>
#include <QPainter>
#include <QRegularExpression>
#include <QScrollArea>
#include <QScrollBar>
#include <QSplitter>
#include <QStyle>
#include <QStyledItemDelegate>
#include <QSvgRenderer>
#include <QTextEdit>
#include <QToolButton>

namespace streamscope {
namespace {

const Theme* currentTheme = nullptr;
double currentMagnification = 1;

QByteArray resource(const std::filesystem::path& name)
{
    QFile file{fromPath(resourceDirectory() / name)};
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray{};
}

QColor disabledText(const Theme& theme)
{
    return mixed(theme.quietText, theme.panel, 0.55);
}

class ThemedIconEngine final : public QIconEngine {
public:
    ThemedIconEngine(QByteArray svg, bool isOnAccent) : m_svg(std::move(svg)), m_isOnAccent(isOnAccent) {}

    QIconEngine* clone() const override { return new ThemedIconEngine{m_svg, m_isOnAccent}; }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State /*state*/) override
    {
        QColor colour = mode == QIcon::Disabled ? disabledText(appTheme()) : appTheme().text;
        if (m_isOnAccent)
            colour = textOn(appTheme().accent);
        QSvgRenderer{QByteArray{m_svg}.replace("currentColor", colour.name().toLatin1())}.render(painter,
                                                                                                 rect);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override
    {
        if (size.isEmpty())
            return {};
        QPixmap picture{size};
        picture.fill(Qt::transparent);
        QPainter painter{&picture};
        paint(&painter, picture.rect(), mode, state);
        return picture;
    }

private:
    QByteArray m_svg;
    bool m_isOnAccent;
};

QPalette paletteOf(const Theme& theme)
{
    QPalette palette{theme.panel, theme.panel};
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, theme.text);
        palette.setColor(QPalette::Disabled, role, disabledText(theme));
    }
    palette.setColor(QPalette::Base, theme.canvas);
    palette.setColor(QPalette::AlternateBase, theme.stripe);
    palette.setColor(QPalette::ToolTipBase, theme.canvas);
    palette.setColor(QPalette::PlaceholderText, theme.quietText);
    palette.setColor(QPalette::Highlight, theme.accent);
    palette.setColor(QPalette::HighlightedText, textOn(theme.accent));
    palette.setColor(QPalette::Link, theme.accent);
    return palette;
}

QString styleSheetOf(const Theme& theme)
{
    const auto tint = [&theme](const QColor& colour) {
        return mixed(colour, theme.canvas, theme.isDark ? 0.18 : 0.1);
    };
    // Replaced in this order, so $accentTint must come before $accent.
    const std::initializer_list<std::pair<const char*, QColor>> colours{
        {"$accentTint", tint(theme.accent)},
        {"$accentHover", mixed(theme.accent, theme.text, 0.85)},
        {"$accent", theme.accent},
        {"$onAccent", textOn(theme.accent)},
        {"$cautionTint", tint(theme.copy)},
        {"$caution", theme.caution},
        {"$worseTint", tint(theme.worse)},
        {"$worse", theme.worse},
        {"$better", theme.better},
        {"$canvas", theme.canvas},
        {"$panel", theme.panel},
        {"$hover", mixed(theme.text, theme.panel, 0.07)},
        {"$grid", theme.grid},
        {"$border", theme.border},
        {"$text", theme.text},
        {"$quietText", theme.quietText},
        {"$disabled", disabledText(theme)},
    };
    QString sheet = QString::fromUtf8(resource("themes/window.qss"));
    for (const auto& [name, colour] : colours)
        sheet.replace(name, colour.name());
    return sheet.replace("$folder", fromPath(resourceDirectory() / "themes"));
}

} // namespace

void applyTheme(const Theme& theme, double magnification)
{
    const int fontPixels = qRound(13 * magnification);
    currentMagnification = magnification;
    if (std::exchange(currentTheme, &theme) == nullptr)
        QApplication::setStyle("Fusion");
    QApplication::setFont(appFont(fontPixels));
    QApplication::setPalette(paletteOf(theme));
    qApp->setStyleSheet(QString{"* { font-size: %1px; }\n"}.arg(fontPixels) + styleSheetOf(theme));
}

const Theme& appTheme()
{
    return currentTheme != nullptr ? *currentTheme : Theme::light();
}

double appMagnification()
{
    return currentMagnification;
}

void followLook(TimelineView& view)
{
    view.setTheme(appTheme());
    view.setMagnification(appMagnification());
}

QIcon appIcon()
{
    return QIcon{fromPath(resourceDirectory() / "icons" / "streamscope.svg")};
}

QIcon themedIcon(const char* name, bool isOnAccent)
{
    return QIcon{new ThemedIconEngine{resource(std::string{"icons/"} + name + ".svg"), isOnAccent}};
}

void setTone(QWidget* widget, const char* tone)
{
    if (widget->property("tone").toString() == tone)
        return;
    widget->setProperty("tone", QString{tone});
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
}

QLabel* plainLabel(const QString& text, const char* tone)
{
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setProperty("tone", QString{tone});
    return label;
}

QLabel* paragraph(const QString& text, const char* tone)
{
    QLabel* label = plainLabel(text, tone);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(1);
    return label;
}

void setParagraph(QLabel* label, const QString& text)
{
    // A zero-width space after each stretch too long for a side panel.
    static const QRegularExpression longWord{"(\\S{34})(?=\\S)"};
    label->setText(QString{text}.replace(longWord, "\\1\u200b"));
    label->setVisible(!text.isEmpty());
}

QTextEdit* codeBlock(const char* name, const QString& label)
{
    auto* block = new QTextEdit;
    block->setObjectName(name);
    block->setAccessibleName(label);
    block->setProperty("tone", "code");
    block->setReadOnly(true);
    block->setFocusPolicy(Qt::ClickFocus);
    block->setMinimumWidth(1);
    block->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    block->setWordWrapMode(QTextOption::WordWrap);
    block->document()->setDocumentMargin(6);
    const auto fit = [block] {
        const QScrollBar& bar = *block->horizontalScrollBar();
        block->setFixedHeight(qCeil(block->document()->size().height()) +
                              (bar.maximum() > 0 ? bar.sizeHint().height() : 0));
    };
    QObject::connect(block->document()->documentLayout(), &QAbstractTextDocumentLayout::documentSizeChanged,
                     block, fit);
    QObject::connect(block->horizontalScrollBar(), &QScrollBar::rangeChanged, block, fit);
    return block;
}

QLabel* heading(const QString& text)
{
    QLabel* label = plainLabel(text);
    setWeight(label, QFont::DemiBold);
    return label;
}

void setWeight(QWidget* widget, QFont::Weight weight, int pixels)
{
    const QString size = pixels > 0 ? QString{"font-size: %1px;"}.arg(pixels) : QString{};
    widget->setStyleSheet(
        QString{".%1 { font-weight: %2; %3 }"}.arg(widget->metaObject()->className()).arg(weight).arg(size));
}

QToolButton* iconButton(const char* icon, const QString& name)
{
    auto* button = new QToolButton;
    button->setIcon(themedIcon(icon));
    button->setToolTip(name);
    button->setAccessibleName(name);
    return button;
}

QComboBox* comboBox(const char* name, const QString& label)
{
    auto* box = new QComboBox;
    box->setObjectName(name);
    box->setAccessibleName(label);
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->setMinimumContentsLength(4);
    box->setMaxVisibleItems(30);
    // The usual delegate ignores the style sheet's padding.
    box->setItemDelegate(new QStyledItemDelegate{box});
    return box;
}

QLineEdit* lineEdit(const char* name, const QString& label, const QString& placeholder)
{
    auto* edit = new QLineEdit;
    edit->setObjectName(name);
    edit->setAccessibleName(label);
    edit->setPlaceholderText(placeholder);
    return edit;
}

QSplitter* makeSplitter(const char* name, Qt::Orientation orientation, std::initializer_list<Pane> panes)
{
    auto* splitter = new QSplitter{orientation};
    splitter->setObjectName(name);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    QList<int> sizes;
    for (const Pane& pane : panes) {
        splitter->addWidget(pane.widget);
        splitter->setStretchFactor(splitter->count() - 1, pane.stretch);
        sizes << pane.size;
    }
    splitter->setSizes(sizes);
    return splitter;
}

QVBoxLayout* scrollingColumn(QScrollArea* area)
{
    auto* content = new QWidget;
    auto* column = new QVBoxLayout{content};
    column->setContentsMargins(12, 10, 12, 10);
    column->setSpacing(6);
    area->setWidget(content);
    area->setWidgetResizable(true);
    area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    area->setFocusPolicy(Qt::NoFocus);
    return column;
}

} // namespace streamscope

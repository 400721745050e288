#pragma once

#include <QBoxLayout>
#include <QWidget>

// Rows and columns, written as lists of what stands in them.

namespace streamscope {

/// A widget, a layout or empty room. `stretch` is its share of the room that is left over.
struct BoxItem {
    BoxItem() = default;
    BoxItem(QWidget* part, int share = 0, Qt::Alignment side = {})
        : widget(part), stretch(share), alignment(side)
    {
    }
    BoxItem(QLayout* part, int share = 0) : layout(part), stretch(share) {}

    QWidget* widget = nullptr;
    QLayout* layout = nullptr;
    int stretch = 0;
    Qt::Alignment alignment;
};

inline constexpr BoxItem emptyRoom;

inline QBoxLayout* addAll(QBoxLayout* box, std::initializer_list<BoxItem> items)
{
    for (const BoxItem& item : items) {
        if (item.widget != nullptr)
            box->addWidget(item.widget, item.stretch, item.alignment);
        else if (item.layout != nullptr)
            box->addLayout(item.layout, item.stretch);
        else
            box->addStretch();
    }
    return box;
}

inline QBoxLayout* inRow(std::initializer_list<BoxItem> items)
{
    return addAll(new QHBoxLayout, items);
}

inline QBoxLayout* inColumn(std::initializer_list<BoxItem> items)
{
    return addAll(new QVBoxLayout, items);
}

/// Lays `pane` out with no margins and no gaps.
inline QWidget* fillFlush(QWidget* pane, QBoxLayout* box)
{
    box->setContentsMargins({});
    box->setSpacing(0);
    pane->setLayout(box);
    return pane;
}

} // namespace streamscope

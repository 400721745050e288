#pragma once

#include "document/run.h"

#include <QColor>
#include <QFont>

namespace streamscope {

/// The colours of the chart and the window. Those of the chart follow Okabe and Ito's colour-blind safe set,
/// and each means one thing.
struct Theme {
    static const Theme& light();
    static const Theme& dark();
    /// The light one, with colours that stay apart in grey.
    static const Theme& print();

    bool isDark = false;
    QColor canvas; ///< Behind the chart and lists.
    QColor panel;
    QColor stripe; ///< Every other lane.
    QColor grid;
    QColor border;
    QColor text;
    QColor quietText;
    QColor accent;
    QColor better;
    QColor worse;
    QColor caution;

    QColor kernel;
    QColor communication;
    QColor overlap;
    QColor copy;
    QColor memset;
    QColor callback;
    QColor call;
    QColor blocked;
    QColor range;
    QColor overhead;
    QColor memory;

    QColor of(SpanKind kind) const;
    QColor of(BudgetPart part) const;
    QColor of(Provenance provenance) const;
    /// For things that only need telling apart: streams, names, causes.
    QColor series(std::size_t index) const;
};

/// `share` of `front` over `back`.
QColor mixed(const QColor& front, const QColor& back, double share);
/// Black or white, whichever reads better on `fill`.
QColor textOn(const QColor& fill);

/// The font that the program carries, since a server has none. Sized in pixels, so every device agrees.
QFont appFont(int pixels, QFont::Weight weight = QFont::Normal);

} // namespace streamscope

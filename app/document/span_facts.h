#pragma once

#include "document/run.h"

namespace streamscope {

struct Fact {
    QString name;
    QString value; ///< Plain text, which may come from the trace.
};

/// What the trace says of a span, the most telling first. Its name is not among them.
std::vector<Fact> factsOf(const Run& run, SpanId span);

/// "kernel on stream 2", "blocked call on thread 4242".
QString whereAndWhat(const Run& run, SpanId span);

/// A two-column table in Qt's rich text.
QString factsHtml(std::span<const Fact> facts, const QString& nameColour);

/// A time to the nanosecond, in the largest unit that it reaches: "12.345678 ms".
QString exactTime(Duration time);
/// The same in the unit that `largest` reaches, so that a ruler's labels agree.
QString exactTime(Duration time, Duration largest);

} // namespace streamscope

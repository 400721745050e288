#pragma once

#include "formats/native/native_file.h"
#include "formats/native/record_writer.h"
#include "trace/trace_copy.h"

namespace streamscope::test {

inline TracePtr readSscope(std::string_view bytes)
{
    return readNativeFile([&bytes](std::span<char> piece) {
        constexpr std::size_t oddSize = 4099;
        const std::size_t count = bytes.copy(piece.data(), std::min(piece.size(), oddSize));
        bytes.remove_prefix(count);
        return count;
    });
}

inline std::string savedBytes(const Trace& trace)
{
    std::string bytes;
    writeNativeFile(trace, [&bytes](std::string_view piece) { bytes += piece; });
    return bytes;
}

/// As a recording writes it: without a Begin, and in small chunks.
inline std::string streamedBytes(const Trace& trace, std::size_t spansAChunk, Medium medium = Medium::File,
                                 bool isEnded = true)
{
    std::string bytes;
    RecordWriter writer{[&bytes](std::string_view piece) { bytes += piece; }, medium};
    writer.setInfo(trace.info());
    writer.flush();
    copyRemarks(trace, writer);
    SpanCopier copier{trace.catalog(), writer.catalog()};
    for (const SpanId id : trace.spanIds()) {
        writer.add(copier.translated(trace.span(id)));
        if ((indexOf(id) + 1) % spansAChunk == 0)
            writer.flush();
    }
    writer.flush();
    if (isEnded)
        writer.end(trace.outcome());
    return bytes;
}

/// An undamaged file's header, then each of its chunks.
inline std::vector<std::string> piecesOf(std::string_view bytes)
{
    std::vector<std::string> pieces;
    while (!bytes.empty()) {
        pieces.emplace_back(bytes.substr(0, bytes.find(chunkMarker, 1)));
        bytes.remove_prefix(pieces.back().size());
    }
    return pieces;
}

} // namespace streamscope::test

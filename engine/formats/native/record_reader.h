#pragma once

#include "formats/native/record_decoder.h"
#include "trace/trace_builder.h"

namespace streamscope {

/// Builds traces from a .sscope stream, whether a file or a worker's pipe delivers it.
class RecordReader {
public:
    /// `onTrace` gets each trace as it ends, or as it turns out to be cut.
    explicit RecordReader(std::function<void(TracePtr)> onTrace,
                          std::function<void(const Notice&)> onNotice = {}, Medium medium = Medium::Pipe);

    /// Throws InputError if this is not a .sscope stream that this version reads.
    void feed(std::string_view bytes) { m_decoder.feed(bytes); }
    /// No more will come. An open trace ends as `ending`.
    void finish(Ending ending = Ending::Cut) { m_decoder.finish(ending); }

    /// The trace that has begun and not ended, or null.
    TraceBuilder* openTrace() { return m_builder ? &*m_builder : nullptr; }

private:
    std::optional<TraceBuilder> m_builder;
    RecordDecoder m_decoder;
};

} // namespace streamscope

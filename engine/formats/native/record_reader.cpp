#include "formats/native/record_reader.h"

namespace streamscope {

RecordReader::RecordReader(std::function<void(TracePtr)> onTrace, std::function<void(const Notice&)> onNotice,
                           Medium medium)
    : m_decoder({.onBegin = [this]() -> TraceSink& { return m_builder.emplace(); },
                 .onEnd =
                     [this, onTrace = std::move(onTrace)] {
                         const TracePtr trace = std::move(*m_builder).finish();
                         m_builder.reset();
                         onTrace(trace);
                     },
                 .onNotice = std::move(onNotice)},
                medium)
{
}

} // namespace streamscope

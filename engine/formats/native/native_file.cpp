#include "formats/native/native_file.h"

#include "base/errors.h"
#include "base/text.h"
#include "formats/native/record_reader.h"
#include "formats/native/record_writer.h"
#include "trace/trace_copy.h"

#include <fmt/format.h>

namespace streamscope {

bool isNative(std::string_view head, const std::filesystem::path& name)
{
    const std::size_t firstChunk = head.find(chunkMarker);
    return nativeMagic.starts_with(head.substr(0, nativeMagic.size())) ||
           firstChunk == nativeHeader().size() ||
           (firstChunk != std::string_view::npos && name.extension() == ".sscope");
}

bool mayBeNative(std::string_view head, const std::filesystem::path& name)
{
    return contains(head, chunkMarker) || name.extension() == ".sscope";
}

TracePtr readNativeFile(const std::function<std::size_t(std::span<char>)>& read, Bytes size)
{
    TracePtr trace;
    std::size_t traces = 0;
    bool lastIsLost = false;
    const auto keepLast = [&](TracePtr ended) {
        traces += ended->spanCount() > 0 ? 1 : 0;
        if (!trace || ended->spanCount() > 0) {
            trace = std::move(ended);
            lastIsLost = false;
        } else {
            lastIsLost = lastIsLost || !ended->losses().empty();
        }
    };
    RecordReader reader{keepLast, {}, Medium::File};
    std::string piece((kibibyte * 256).size(), '\0');
    const auto next = [&] { return std::string_view{piece.data(), read(piece)}; };
    std::string_view bytes = next();
    const bool hasHeader = nativeMagic.starts_with(bytes.substr(0, nativeMagic.size()));
    for (std::size_t fed = 0; !bytes.empty(); bytes = next()) {
        reader.feed(bytes);
        // The first piece foretells the rest, but no real trace has a span for each of its bytes.
        if (TraceBuilder* const open = reader.openTrace(); open != nullptr && fed++ == 0)
            open->reserve(
                std::min(open->spanCount() * (size.size() / bytes.size() + 1) * 9 / 8, size.size()));
    }
    reader.finish();
    if (!trace || (trace->spanCount() == 0 && trace->outcome().ending == Ending::Cut))
        throw InputError(hasHeader ? "it is cut short or corrupt, and no span in it can be saved"
                                   : "it is not a trace that Streamscope reads, or none of it can be saved");
    if (traces <= 1 && !lastIsLost)
        return trace;
    TraceBuilder last;
    last.setInfo(trace->info());
    copyRecords(*trace, last);
    if (traces > 1)
        last.warn(fmt::format("The file holds {} traces, one after the other. This is the last.", traces));
    if (lastIsLost)
        last.lose(ChunkOrder::uncounted, 1);
    last.end(trace->outcome());
    return std::move(last).finish();
}

void writeNativeFile(const Trace& trace, std::function<void(std::string_view)> output)
{
    const std::vector<Loss> losses = lossesAsSaved(trace);
    std::uint64_t records = trace.spanCount() + trace.memoryChanges().size() + trace.poolStates().size() +
                            trace.warnings().size();
    for (const Loss& loss : losses)
        records += loss.count;

    RecordWriter writer{std::move(output)};
    writer.begin(trace.info(), records);
    for (const Loss& loss : losses)
        writer.lose(loss.reason, loss.count);
    for (const std::string& warning : trace.warnings())
        writer.warn(warning);
    copyTimedRecords(trace, writer, {});
    writer.end(outcomeAsSaved(trace));
}

} // namespace streamscope

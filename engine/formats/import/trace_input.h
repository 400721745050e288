#pragma once

#include "formats/trace_file.h"

#include <functional>
#include <memory>
#include <span>
#include <string>

namespace streamscope {

/// The bytes of a trace, with gzip and zstd unpacked and UTF-16 turned into UTF-8 as they are read.
/// Reading reports progress, throws Cancelled on request, and throws InputError past the size limits.
class TraceInput {
public:
    TraceInput(const std::filesystem::path& path, const LoadControl& control);
    /// `bytes` must outlive it.
    TraceInput(std::string_view bytes, const LoadControl& control);
    ~TraceInput() = default;
    TraceInput(const TraceInput&) = delete;
    TraceInput& operator=(const TraceInput&) = delete;

    /// Enough of the beginning to recognise the format. Valid until the first read().
    std::string_view head() const;
    /// Fills `buffer`, or as much of it as there is left.
    std::size_t read(std::span<char> buffer);

    /// Whether read() gives exactly what lies on the disk, so that a library can open the file itself.
    bool isPlainFile() const { return m_isPlainFile; }
    /// 0 for a pipe.
    Bytes storedSize() const { return m_storedSize; }
    /// A sentence on why unpacking ended early or cannot be trusted. Empty if all is well.
    /// Ask only once all has been read.
    const std::string& damage() const { return m_damage; }
    const LoadControl& control() const { return m_control; }

private:
    /// Gives the next piece of a stream, and an empty one at its end.
    using Pieces = std::function<std::string()>;

    void start(Pieces stored);
    template <typename Decoder>
    void decodeWith(const std::shared_ptr<Decoder>& decoder);
    void checkLimits(Bytes unpacked) const;

    const LoadControl& m_control;
    std::string m_damage;
    Bytes m_storedSize;
    std::size_t m_storedRead = 0;
    bool m_isPlainFile = false;
    Pieces m_next;
    std::string m_piece;
    std::size_t m_given = 0; ///< Of m_piece.
};

} // namespace streamscope

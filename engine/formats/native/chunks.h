#pragma once

#include "base/units.h"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

// The framing of a .sscope stream: a header, then checksummed chunks that each hold whole records.
namespace streamscope {

inline constexpr std::uint32_t nativeFormatVersion = 2;
inline constexpr std::string_view nativeMagic{"\x89SSCOPE\n"};
inline constexpr std::string_view chunkMarker{"\xC5SSC"};

/// What carries a stream. A file can be damaged while it is kept, and its reader can wait for the rest of it.
enum class Medium : std::uint8_t { File, Pipe };

std::string nativeHeader();

/// `records` compressed and framed.
std::string packChunk(std::string_view records);

/// The records of a chunk in which just one byte is wrong. Other damage passes for that about once in 2,000
/// times, so this is for where the chunk's loss would cost far more than the chunk.
std::optional<std::string> restoredChunk(std::string_view damaged);

/// Finds the chunks in bytes that arrive in any pieces. It steps over damage to the next whole chunk.
class ChunkReader {
public:
    /// `onChunk` gets each chunk's records. `onDamage` is called once after each stretch stepped over.
    /// Files that were joined have a header each. A file's header can be damage like any other.
    ChunkReader(std::function<void(std::string_view)> onChunk, std::function<void()> onDamage,
                std::function<void()> onHeader = {}, Medium medium = Medium::Pipe);

    /// Throws InputError if a pipe's header is not this format's, if a header is a newer version's, or if the
    /// chunks unpack to more than any writer's do.
    void feed(std::string_view bytes);
    /// No more will come: looks for whole chunks behind one whose length was damaged.
    void finish();

    /// For `onDamage`: the stretch, or the start of one that is longer than an ordinary chunk.
    std::string_view skipped() const { return m_skipped; }

private:
    enum class Step : std::uint8_t { Consumed, NeedMore, Damaged };

    void readAll(bool atEnd);
    Step readHeader(std::string_view& rest);
    Step readChunk(std::string_view& rest);
    void skip(std::string_view& rest, std::size_t count);
    void endDamage();
    void examine(std::size_t size);

    std::function<void(std::string_view)> m_onChunk;
    std::function<void()> m_onDamage;
    std::function<void()> m_onHeader;
    std::string m_pending;
    std::string m_records;
    std::string m_skipped;
    Bytes m_received;
    Bytes m_examined; ///< Checksummed and unpacked.
    Medium m_medium;
    bool m_needsHeader;
};

} // namespace streamscope

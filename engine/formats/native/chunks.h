#pragma once

#include "base/units.h"

#include <functional>
#include <string>
#include <string_view>

// The framing of a .sscope stream: a header, then checksummed chunks that each hold whole records.
namespace streamscope {

inline constexpr std::uint32_t nativeFormatVersion = 1;
inline constexpr std::string_view nativeMagic{"\x89SSCOPE\n"};

std::string nativeHeader();

/// `records` compressed and framed.
std::string packChunk(std::string_view records);

/// Finds the chunks in bytes that arrive in any pieces. It steps over damage to the next whole chunk.
class ChunkReader {
public:
    /// `onChunk` gets each chunk's records. `onDamage` is called once for each stretch stepped over.
    ChunkReader(std::function<void(std::string_view)> onChunk, std::function<void()> onDamage);

    /// Throws InputError if the header is not this format's, or is a newer version's, or if the
    /// chunks unpack to more than any writer's do.
    void feed(std::string_view bytes);
    /// No more will come: looks for whole chunks behind one whose length was damaged.
    void finish();

private:
    enum class Step : std::uint8_t { Consumed, NeedMore, Damaged };

    bool readHeader();
    void readChunks(bool atEnd);
    Step readChunk(std::string_view& rest);
    void examine(std::size_t size);

    std::function<void(std::string_view)> m_onChunk;
    std::function<void()> m_onDamage;
    std::string m_pending;
    std::string m_records;
    Bytes m_received;
    Bytes m_examined; ///< Checksummed and unpacked.
    bool m_headerRead = false;
    bool m_inDamage = false;
};

} // namespace streamscope

#include "formats/native/chunks.h"

#include "base/errors.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <utility>

namespace streamscope {
namespace {

constexpr std::string_view chunkMarker{"\xC5SSC"};
constexpr std::size_t word = 4;
/// The marker, the checksum, the stored size and the unpacked size.
constexpr std::size_t chunkHeaderSize = 4 * word;
constexpr std::size_t checksummedFrom = 2 * word;
constexpr Bytes largestChunk = mebibyte * 16;
/// A writer's 16 KiB of records cannot pack into less than its 16 bytes of framing.
constexpr int largestExpansion = 1024;

std::string littleEndian(std::size_t value)
{
    std::string bytes;
    for (std::size_t index = 0; index < word; ++index)
        bytes += static_cast<char>(value >> (8 * index));
    return bytes;
}

std::uint32_t wordAt(std::string_view bytes, std::size_t offset)
{
    std::uint32_t value = 0;
    for (std::size_t index = 0; index < word; ++index)
        value |= std::uint32_t{static_cast<unsigned char>(bytes[offset + index])} << (8 * index);
    return value;
}

std::uint32_t checksum(std::string_view bytes)
{
    return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

} // namespace

std::string nativeHeader()
{
    return std::string{nativeMagic} + littleEndian(nativeFormatVersion);
}

std::string packChunk(std::string_view records)
{
    if (records.size() > largestChunk.size())
        throw InputError("a record is larger than the 16 MiB that a .sscope chunk holds");
    std::string stored(ZSTD_compressBound(records.size()), '\0');
    const std::size_t size = ZSTD_compress(stored.data(), stored.size(), records.data(), records.size(), 1);
    if (ZSTD_isError(size) != 0)
        throw Error(fmt::format("cannot compress records: {}", ZSTD_getErrorName(size)));
    stored.resize(size);
    const std::string body = littleEndian(size) + littleEndian(records.size()) + stored;
    return std::string{chunkMarker} + littleEndian(checksum(body)) + body;
}

ChunkReader::ChunkReader(std::function<void(std::string_view)> onChunk, std::function<void()> onDamage)
    : m_onChunk(std::move(onChunk)), m_onDamage(std::move(onDamage))
{
}

void ChunkReader::feed(std::string_view bytes)
{
    m_pending += bytes;
    m_received += bytesOf(bytes.size());
    if (m_headerRead || readHeader())
        readChunks(false);
}

void ChunkReader::finish()
{
    if (m_headerRead)
        readChunks(true);
}

bool ChunkReader::readHeader()
{
    if (!nativeMagic.starts_with(std::string_view{m_pending}.substr(0, nativeMagic.size())))
        throw InputError("it is not a Streamscope trace");
    if (m_pending.size() < nativeMagic.size() + word)
        return false;
    const std::uint32_t version = wordAt(m_pending, nativeMagic.size());
    if (version > nativeFormatVersion)
        throw InputError(fmt::format("it has format version {}, and this Streamscope reads up to version {}; "
                                     "open it with a newer Streamscope",
                                     version, nativeFormatVersion));
    m_pending.erase(0, nativeMagic.size() + word);
    m_headerRead = true;
    return true;
}

void ChunkReader::readChunks(bool atEnd)
{
    std::string_view rest = m_pending;
    while (!rest.empty()) {
        const Step step = readChunk(rest);
        if (step == Step::Consumed) {
            m_inDamage = false;
            continue;
        }
        const std::size_t next = step == Step::NeedMore && !atEnd ? 0 : rest.find(chunkMarker, 1);
        // An unfinished last chunk is a cut, which the missing end of the trace reports, and not damage.
        if (step == Step::NeedMore && (!atEnd || next == std::string_view::npos))
            break;
        if (!std::exchange(m_inDamage, true))
            m_onDamage();
        rest.remove_prefix(std::min(next, rest.size() - (chunkMarker.size() - 1)));
    }
    m_pending.erase(0, m_pending.size() - rest.size());
}

void ChunkReader::examine(std::size_t size)
{
    m_examined += bytesOf(size);
    if (m_examined > largestChunk + m_received * largestExpansion)
        throw InputError(
            fmt::format("it unpacks to more than {} times its size, which no trace does", largestExpansion));
}

ChunkReader::Step ChunkReader::readChunk(std::string_view& rest)
{
    if (rest.starts_with('\n') && !m_inDamage) { // A helper ends each piece as a line.
        rest.remove_prefix(1);
        return Step::Consumed;
    }
    if (rest.size() < chunkHeaderSize)
        return Step::NeedMore;
    const std::size_t storedSize = wordAt(rest, 2 * word);
    const std::size_t size = wordAt(rest, 3 * word);
    if (!rest.starts_with(chunkMarker) || size > largestChunk.size() || storedSize > ZSTD_compressBound(size))
        return Step::Damaged;
    if (rest.size() < chunkHeaderSize + storedSize)
        return Step::NeedMore;
    const std::string_view chunk = rest.substr(0, chunkHeaderSize + storedSize);
    examine(storedSize);
    if (checksum(chunk.substr(checksummedFrom)) != wordAt(chunk, word))
        return Step::Damaged;
    examine(size);
    m_records.resize(size);
    if (ZSTD_decompress(m_records.data(), size, chunk.data() + chunkHeaderSize, storedSize) != size)
        return Step::Damaged;
    rest.remove_prefix(chunk.size());
    m_onChunk(m_records);
    return Step::Consumed;
}

} // namespace streamscope

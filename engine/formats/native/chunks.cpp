#include "formats/native/chunks.h"

#include "base/errors.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <utility>

namespace streamscope {
namespace {

constexpr std::size_t word = 4;
/// The marker, the checksum, the stored size and the unpacked size.
constexpr std::size_t chunkHeaderSize = 4 * word;
constexpr std::size_t checksummedFrom = 2 * word;
constexpr Bytes largestChunk = mebibyte * 16;
/// A writer's 16 KiB of records cannot pack into less than its 16 bytes of framing.
constexpr int largestExpansion = 1024;
/// Versions take one byte of their word, so that damage to the other three is not taken for a newer one.
constexpr std::uint32_t lastPossibleVersion = 255;
constexpr Bytes mostSkippedKept = kibibyte * 64;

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

/// A CRC is linear: a wrong byte changes it by that byte's error, shifted through the register once for each
/// byte from there on. So shifting the change back until it fits in a byte finds both place and error.
bool restoreOneByte(std::string& chunk)
{
    constexpr std::uint32_t polynomial = 0xEDB88320U;
    std::uint32_t change = checksum(std::string_view{chunk}.substr(checksummedFrom)) ^ wordAt(chunk, word);
    const bool isBodyWhole = std::ranges::count(littleEndian(change), '\0') >= 3;
    for (std::size_t at = chunk.size(); !isBodyWhole && at-- > checksummedFrom;) {
        for (int bit = 0; bit < 8; ++bit)
            change = (change >> 31U) != 0 ? (change ^ polynomial) << 1U | 1U : change << 1U;
        if (change <= 0xFFU) {
            chunk[at] = static_cast<char>(static_cast<unsigned char>(chunk[at]) ^ change);
            return true;
        }
    }
    return isBodyWhole;
}

bool unpack(std::string_view chunk, std::string& records)
{
    records.resize(wordAt(chunk, 3 * word));
    chunk.remove_prefix(chunkHeaderSize);
    // Making a context takes longer than unpacking a chunk.
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                                    &ZSTD_freeDCtx};
    if (!context)
        throw std::bad_alloc{};
    return ZSTD_decompressDCtx(context.get(), records.data(), records.size(), chunk.data(), chunk.size()) ==
           records.size();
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

std::optional<std::string> restoredChunk(std::string_view damaged)
{
    std::string chunk{damaged};
    std::string records;
    if (chunk.size() > chunkHeaderSize && restoreOneByte(chunk) &&
        wordAt(chunk, 2 * word) == chunk.size() - chunkHeaderSize &&
        wordAt(chunk, 3 * word) <= std::min(chunk.size() * largestExpansion, largestChunk.size()) &&
        unpack(chunk, records))
        return records;
    return std::nullopt;
}

ChunkReader::ChunkReader(std::function<void(std::string_view)> onChunk, std::function<void()> onDamage,
                         std::function<void()> onHeader, Medium medium)
    : m_onChunk(std::move(onChunk)),
      m_onDamage(std::move(onDamage)),
      m_onHeader(std::move(onHeader)),
      m_medium(medium),
      m_needsHeader(medium == Medium::Pipe)
{
}

void ChunkReader::feed(std::string_view bytes)
{
    m_pending += bytes;
    m_received += bytesOf(bytes.size());
    readAll(false);
}

void ChunkReader::finish()
{
    readAll(true);
    // A pipe's unfinished last chunk is a cut, which the missing end of the trace reports.
    std::string_view rest = m_pending;
    if (m_medium == Medium::File)
        skip(rest, rest.size());
    m_pending.clear();
    endDamage();
}

void ChunkReader::readAll(bool atEnd)
{
    std::string_view rest = m_pending;
    while (!rest.empty()) {
        const bool isHeader = nativeMagic.starts_with(rest.substr(0, nativeMagic.size()));
        if (m_needsHeader && !isHeader)
            throw InputError("it is not a Streamscope trace");
        const Step step = isHeader ? readHeader(rest) : readChunk(rest);
        if (step == Step::Consumed)
            continue;
        const std::size_t next = step == Step::NeedMore && !atEnd ? 0 : rest.find(chunkMarker, 1);
        if (step == Step::NeedMore && (!atEnd || next == std::string_view::npos))
            break;
        skip(rest, std::min(next, rest.size() - (chunkMarker.size() - 1)));
    }
    m_pending.erase(0, m_pending.size() - rest.size());
}

ChunkReader::Step ChunkReader::readHeader(std::string_view& rest)
{
    if (rest.size() < nativeMagic.size() + word)
        return Step::NeedMore;
    m_needsHeader = false;
    const std::uint32_t version = wordAt(rest, nativeMagic.size());
    if (version == 0 || version > lastPossibleVersion)
        return Step::Damaged;
    if (version > nativeFormatVersion)
        throw InputError(fmt::format("it has format version {}, and this Streamscope reads up to version {}; "
                                     "open it with a newer Streamscope",
                                     version, nativeFormatVersion));
    rest.remove_prefix(nativeMagic.size() + word);
    endDamage();
    if (m_onHeader)
        m_onHeader();
    return Step::Consumed;
}

ChunkReader::Step ChunkReader::readChunk(std::string_view& rest)
{
    if (m_medium == Medium::Pipe && rest.starts_with('\n')) { // Each piece ends as a line.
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
    if (!unpack(chunk, m_records))
        return Step::Damaged;
    rest.remove_prefix(chunk.size());
    endDamage();
    m_onChunk(m_records);
    return Step::Consumed;
}

void ChunkReader::skip(std::string_view& rest, std::size_t count)
{
    m_skipped += rest.substr(0, std::min(count, mostSkippedKept.size() - m_skipped.size()));
    rest.remove_prefix(count);
}

void ChunkReader::endDamage()
{
    if (!m_skipped.empty())
        m_onDamage();
    m_skipped.clear();
}

void ChunkReader::examine(std::size_t size)
{
    m_examined += bytesOf(size);
    if (m_examined > largestChunk + m_received * largestExpansion)
        throw InputError(
            fmt::format("it unpacks to more than {} times its size, which no trace does", largestExpansion));
}

} // namespace streamscope

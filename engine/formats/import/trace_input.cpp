#include "formats/import/trace_input.h"

#include "base/files.h"
#include "base/quantities.h"
#include "base/stopping.h"
#include "base/utf16.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <utility>

namespace streamscope {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t pieceSize = (kibibyte * 256).size();

// A decoder makes one library call, moves `in` and `out` past what that used, and says where the stream
// stands.

struct Progress {
    bool mayEnd = true;
    const char* fault = nullptr;
};

class Gzip {
public:
    Gzip()
    {
        constexpr int gzipWrapper = 16;
        if (inflateInit2(&m_stream, MAX_WBITS + gzipWrapper) != Z_OK)
            throw std::bad_alloc{};
    }
    ~Gzip() { inflateEnd(&m_stream); }
    Gzip(const Gzip&) = delete;
    Gzip& operator=(const Gzip&) = delete;

    static bool reads(std::string_view head) { return head.starts_with("\x1F\x8B"); }

    Progress operator()(std::string_view& in, std::span<char>& out)
    {
        // `cat a.gz b.gz` and parallel compressors put several members in a row. Tapes pad with zeros.
        if (m_stream.total_in == 0 && (in.empty() || in.front() == '\0'))
            return {};
        m_stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data())); // zlib only reads.
        m_stream.avail_in = static_cast<uInt>(in.size());
        m_stream.next_out = reinterpret_cast<Bytef*>(out.data());
        m_stream.avail_out = static_cast<uInt>(out.size());
        const int status = inflate(&m_stream, Z_NO_FLUSH);
        in.remove_prefix(in.size() - m_stream.avail_in);
        out = out.last(m_stream.avail_out);
        if (status == Z_STREAM_END)
            inflateReset(&m_stream);
        return {status == Z_STREAM_END, m_stream.msg};
    }

private:
    z_stream m_stream{};
};

class Zstd {
public:
    /// pzstd puts a skippable frame first.
    static bool reads(std::string_view head)
    {
        return head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18");
    }

    Progress operator()(std::string_view& in, std::span<char>& out)
    {
        if (!m_stream)
            throw std::bad_alloc{};
        if (in.empty() && m_status == 0)
            return {};
        ZSTD_inBuffer from{in.data(), in.size(), 0};
        ZSTD_outBuffer to{out.data(), out.size(), 0};
        m_status = ZSTD_decompressStream(m_stream.get(), &to, &from);
        in.remove_prefix(from.pos);
        out = out.subspan(to.pos);
        return {m_status == 0, ZSTD_isError(m_status) != 0 ? ZSTD_getErrorName(m_status) : nullptr};
    }

private:
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> m_stream{ZSTD_createDCtx(), &ZSTD_freeDCtx};
    std::size_t m_status = 0;
};

struct Utf16 : Utf16Decoder {
    using Utf16Decoder::Utf16Decoder;

    /// JSON is told by its first character too.
    static bool reads(std::string_view head)
    {
        const std::string_view first = head.substr(0, 2);
        return isMarked(head) || first == "{\0"sv || first == "[\0"sv || first == "\0{"sv || first == "\0["sv;
    }

    Progress operator()(std::string_view& in, std::span<char>& out)
    {
        decode(in, out);
        return {};
    }
};

} // namespace

TraceInput::TraceInput(const std::filesystem::path& path, const LoadControl& control) : m_control(control)
{
    std::FILE* const opened = std::fopen(path.c_str(), "rbe");
    if (opened == nullptr)
        throw InputError(lastSystemError());
    const std::shared_ptr<std::FILE> file{opened, FileCloser{}};
    std::error_code noSize;
    if (std::filesystem::is_directory(path, noSize))
        throw InputError("it is a folder, and no file in it is named as a trace (JAX and TensorFlow "
                         "put theirs under plugins/profile)");
    const std::uintmax_t size = std::filesystem::file_size(path, noSize);
    m_storedSize = bytesOf(noSize ? 0 : size);
    m_isPlainFile = !noSize;
    start([file] {
        std::string piece(pieceSize, '\0');
        piece.resize(std::fread(piece.data(), 1, piece.size(), file.get()));
        if (std::ferror(file.get()) != 0)
            throw InputError(lastSystemError());
        return piece;
    });
}

TraceInput::TraceInput(std::string_view bytes, const LoadControl& control)
    : m_control(control), m_storedSize(bytesOf(bytes.size()))
{
    start([this, bytes] { return std::string{bytes.substr(m_storedRead, pieceSize)}; });
}

void TraceInput::start(Pieces stored)
{
    m_next = [this, stored = std::move(stored)] {
        std::string piece = stored();
        m_storedRead += piece.size();
        checkLimits({});
        return piece;
    };
    m_piece = m_next();
    // Twice happens when a server compresses a .gz file that it sends.
    constexpr int mostPackings = 3;
    for (int packings = 1; Gzip::reads(m_piece) || Zstd::reads(m_piece); ++packings) {
        if (packings > mostPackings)
            throw InputError(fmt::format("it is compressed more than {} times over", mostPackings));
        if (Gzip::reads(m_piece))
            decodeWith(std::make_shared<Gzip>());
        else
            decodeWith(std::make_shared<Zstd>());
    }
    if (Utf16::reads(m_piece))
        decodeWith(std::make_shared<Utf16>(m_piece));
}

template <typename Decoder>
void TraceInput::decodeWith(const std::shared_ptr<Decoder>& decoder)
{
    m_next = [this, decoder, source = std::move(m_next), held = std::move(m_piece), total = Bytes{},
              isOver = false]() mutable {
        constexpr std::size_t longestCharacter = 4;
        std::string piece(pieceSize, '\0');
        std::span<char> out = piece;
        std::string_view in = held;
        while (out.size() >= longestCharacter && !isOver) {
            const std::size_t unused = in.size() + out.size();
            const Progress progress = (*decoder)(in, out);
            isOver = progress.fault != nullptr;
            if (isOver) {
                m_damage =
                    fmt::format("The compressed file is corrupt ({}), so values may be wrong or missing.",
                                progress.fault);
            } else if (in.size() + out.size() == unused) {
                const std::string more = in.size() < longestCharacter ? source() : std::string{};
                in = held = std::string{in} + more;
                isOver = more.empty();
                if (isOver && !progress.mayEnd)
                    m_damage = "The compressed file ends early.";
            }
        }
        held.erase(0, held.size() - in.size());
        piece.resize(piece.size() - out.size());
        checkLimits(total += bytesOf(piece.size()));
        return piece;
    };
    m_piece = m_next();
    m_isPlainFile = false;
}

void TraceInput::checkLimits(Bytes unpacked) const
{
    const ImportLimits& limits = m_control.limits;
    const Bytes stored = bytesOf(m_storedRead);
    if (std::max({unpacked, stored, m_storedSize}) > limits.unpackedSize)
        throw InputError(
            fmt::format("it is larger than {} unpacked, the limit for a trace; record a shorter one",
                        formatBytes(limits.unpackedSize)));
    if (unpacked > std::max(limits.expansionAllowance, stored * limits.expansion))
        throw InputError(fmt::format("it unpacks to more than {} times its size, the limit for a compressed "
                                     "trace; if it is one, unpack it and open the result",
                                     limits.expansion));
    throwIfStopped(m_control.stop);
}

std::string_view TraceInput::head() const
{
    return std::string_view{m_piece}.substr(0, (kibibyte * 64).size());
}

std::size_t TraceInput::read(std::span<char> buffer)
{
    std::size_t count = 0;
    while (count < buffer.size() && !m_piece.empty()) {
        const std::size_t copied = m_piece.copy(buffer.data() + count, buffer.size() - count, m_given);
        count += copied;
        m_given += copied;
        if (m_given == m_piece.size()) {
            m_piece = m_next();
            m_given = 0;
        }
    }
    const auto done = static_cast<double>(m_storedRead);
    m_control.reach(m_storedSize == Bytes{} ? 0 : done / static_cast<double>(m_storedSize.count()));
    return count;
}

} // namespace streamscope

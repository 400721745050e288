#include "formats/import/trace_input.h"

#include "base/files.h"
#include "base/quantities.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

namespace streamscope {

/// One step from the disk to the parser.
class TraceInput::Layer {
public:
    Layer() = default;
    virtual ~Layer() = default;
    Layer(const Layer&) = delete;
    Layer& operator=(const Layer&) = delete;

    /// The next bytes, without taking them. Empty at the end.
    std::string_view peek()
    {
        if (m_waiting.empty()) {
            m_buffer.resize(pieceSize);
            m_waiting = {m_buffer.data(), fill(m_buffer)};
        }
        return m_waiting;
    }
    void take(std::size_t count) { m_waiting.remove_prefix(count); }

    std::size_t read(std::span<char> buffer)
    {
        const std::size_t count = m_waiting.copy(buffer.data(), buffer.size());
        take(count);
        return count + fill(buffer.subspan(count));
    }

    /// Any thread may ask.
    Bytes produced() const { return bytesOf(m_produced); }

protected:
    /// Writes at least one byte, or none at the end.
    virtual std::size_t produce(std::span<char> buffer) = 0;

private:
    static constexpr std::size_t pieceSize = (kibibyte * 64).size();

    std::size_t fill(std::span<char> buffer)
    {
        std::size_t total = 0;
        while (total < buffer.size() && !m_ended) {
            const std::size_t count = produce(buffer.subspan(total));
            m_ended = count == 0;
            total += count;
        }
        m_produced += total;
        return total;
    }

    std::string m_buffer;
    std::string_view m_waiting;
    std::atomic<std::size_t> m_produced = 0;
    bool m_ended = false;
};

namespace {

using Layer = TraceInput::Layer;

constexpr std::string_view cutShort = "The compressed file ends early.";

std::string corruptBecause(const char* reason)
{
    return fmt::format("The compressed file is corrupt ({}), so values may be wrong or missing.",
                       reason != nullptr ? reason : "no reason given");
}

bool isGzip(std::string_view head)
{
    return head.starts_with("\x1F\x8B");
}

/// pzstd puts a skippable frame first.
bool isZstd(std::string_view head)
{
    return head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18");
}

class FileLayer final : public Layer {
public:
    explicit FileLayer(const std::filesystem::path& path) : m_file(std::fopen(path.c_str(), "rbe"))
    {
        if (!m_file)
            throw InputError(lastSystemError());
        if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
            throw InputError(
                "it is a folder; name the traces in it, as in FOLDER/*.json.gz (JAX and TensorFlow "
                "put theirs under plugins/profile)");
    }

private:
    std::size_t produce(std::span<char> buffer) override
    {
        const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), m_file.get());
        if (std::ferror(m_file.get()) != 0)
            throw InputError(lastSystemError());
        return count;
    }

    std::unique_ptr<std::FILE, FileCloser> m_file;
};

class MemoryLayer final : public Layer {
public:
    explicit MemoryLayer(std::string_view bytes) : m_rest(bytes) {}

private:
    std::size_t produce(std::span<char> buffer) override
    {
        const std::size_t count = m_rest.copy(buffer.data(), buffer.size());
        m_rest.remove_prefix(count);
        return count;
    }

    std::string_view m_rest;
};

class GzipLayer final : public Layer {
public:
    GzipLayer(std::unique_ptr<Layer> packed, std::string& damage)
        : m_packed(std::move(packed)), m_damage(damage)
    {
        constexpr int gzipWrapper = 16;
        if (inflateInit2(&m_stream, MAX_WBITS + gzipWrapper) != Z_OK)
            throw std::bad_alloc{};
    }
    ~GzipLayer() override { inflateEnd(&m_stream); }

private:
    std::size_t produce(std::span<char> buffer) override
    {
        const auto room = static_cast<uInt>(std::min(buffer.size(), mebibyte.size()));
        m_stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
        m_stream.avail_out = room;
        while (m_stream.avail_out == room && !m_over)
            step();
        return room - m_stream.avail_out;
    }

    void step()
    {
        const std::string_view packed = m_packed->peek();
        // `cat a.gz b.gz` and parallel compressors put several members in a row. Tapes pad with zeros.
        if (m_betweenMembers && (packed.empty() || packed.front() == '\0')) {
            m_over = true;
            return;
        }
        m_stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())); // zlib only reads.
        m_stream.avail_in = static_cast<uInt>(packed.size());
        const int status = inflate(&m_stream, Z_NO_FLUSH);
        m_packed->take(packed.size() - m_stream.avail_in);
        m_betweenMembers = status == Z_STREAM_END;
        if (m_betweenMembers) {
            inflateReset(&m_stream);
        } else if (status != Z_OK) {
            m_over = true;
            m_damage = status == Z_BUF_ERROR ? std::string{cutShort} : corruptBecause(m_stream.msg);
        }
    }

    std::unique_ptr<Layer> m_packed;
    std::string& m_damage;
    z_stream m_stream{};
    bool m_betweenMembers = false;
    bool m_over = false;
};

class ZstdLayer final : public Layer {
public:
    ZstdLayer(std::unique_ptr<Layer> packed, std::string& damage)
        : m_packed(std::move(packed)), m_damage(damage)
    {
        if (!m_stream)
            throw std::bad_alloc{};
    }

private:
    std::size_t produce(std::span<char> buffer) override
    {
        ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
        while (out.pos == 0) {
            const std::string_view packed = m_packed->peek();
            if (packed.empty() && m_betweenFrames)
                break;
            ZSTD_inBuffer in{packed.data(), packed.size(), 0};
            const std::size_t status = ZSTD_decompressStream(m_stream.get(), &out, &in);
            m_packed->take(in.pos);
            m_betweenFrames = status == 0;
            if (ZSTD_isError(status) != 0) {
                m_damage = corruptBecause(ZSTD_getErrorName(status));
                return 0;
            }
            if (packed.empty() && out.pos == 0 && !m_betweenFrames) {
                m_damage = cutShort;
                break;
            }
        }
        return out.pos;
    }

    std::unique_ptr<Layer> m_packed;
    std::string& m_damage;
    std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> m_stream{ZSTD_createDStream(),
                                                                        &ZSTD_freeDStream};
    bool m_betweenFrames = false;
};

/// What PowerShell's `>` and Notepad's "Unicode" write.
class Utf16Layer final : public Layer {
public:
    Utf16Layer(std::unique_ptr<Layer> wide, bool bigEndian) : m_wide(std::move(wide)), m_bigEndian(bigEndian)
    {
    }

private:
    std::size_t produce(std::span<char> buffer) override
    {
        if (m_given == m_text.size()) {
            std::string units((kibibyte * 64).size(), '\0');
            units.resize(m_wide->read(units));
            const bool endsInHalfAPair =
                units.size() >= 2 && (units[units.size() - (m_bigEndian ? 2 : 1)] & 0xFC) == 0xD8;
            if (std::array<char, 2> next{}; endsInHalfAPair)
                units.append(next.data(), m_wide->read(next));
            m_text = fromUtf16(units, m_bigEndian);
            m_given = 0;
        }
        const std::size_t count = m_text.copy(buffer.data(), buffer.size(), m_given);
        m_given += count;
        return count;
    }

    std::unique_ptr<Layer> m_wide;
    bool m_bigEndian;
    std::string m_text;
    std::size_t m_given = 0;
};

/// Whether the text is UTF-16, and then whether it is big-endian. JSON is told by its first character too.
std::optional<bool> utf16Order(std::string_view head)
{
    using namespace std::string_view_literals;
    const std::string_view first = head.substr(0, 2);
    if (first == "\xFF\xFE" || first == "{\0"sv || first == "[\0"sv)
        return false;
    if (first == "\xFE\xFF" || first == "\0{"sv || first == "\0["sv)
        return true;
    return std::nullopt;
}

[[noreturn]] void refuseSize(const ImportLimits& limits)
{
    throw InputError(fmt::format("it is larger than {} unpacked, the limit for a trace; record a shorter one",
                                 formatBytes(limits.unpackedSize)));
}

/// Stands above each decompressor, so that neither the parser nor another decompressor is fed without end.
class LimitingLayer final : public Layer {
public:
    LimitingLayer(std::unique_ptr<Layer> unpacked, const Layer& stored, const LoadControl& control)
        : m_unpacked(std::move(unpacked)), m_stored(stored), m_control(control)
    {
    }

private:
    std::size_t produce(std::span<char> buffer) override
    {
        const ImportLimits& limits = m_control.limits;
        const std::size_t count = m_unpacked->read(buffer.first(std::min(buffer.size(), mebibyte.size())));
        if (m_unpacked->produced() > limits.unpackedSize)
            refuseSize(limits);
        if (m_unpacked->produced() >
            std::max(limits.expansionAllowance, m_stored.produced() * limits.expansion))
            throw InputError(
                fmt::format("it unpacks to more than {} times its size, the limit for a compressed "
                            "trace; if it is one, unpack it and open the result",
                            limits.expansion));
        if (m_control.stop.stop_requested())
            throw Cancelled{};
        return count;
    }

    std::unique_ptr<Layer> m_unpacked;
    const Layer& m_stored;
    const LoadControl& m_control;
};

/// Unpacking takes about as long as parsing, so past the first pieces it runs ahead on a thread of its own.
class ReadAheadLayer final : public Layer {
public:
    explicit ReadAheadLayer(std::unique_ptr<Layer> source) : m_source(std::move(source)) {}

private:
    static constexpr Bytes pieceSize = kibibyte * 512;
    static constexpr std::size_t mostPieces = 4;

    std::size_t produce(std::span<char> buffer) override
    {
        if (!m_thread.joinable()) {
            if (m_source->produced() < pieceSize * 2)
                return m_source->read(buffer);
            m_thread = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
        }
        if (m_given == m_current.size()) {
            std::unique_lock lock{m_mutex};
            m_changed.wait(lock, [this] { return !m_ready.empty() || m_ended; });
            if (m_ready.empty() && m_fault)
                std::rethrow_exception(m_fault);
            if (m_ready.empty())
                return 0;
            m_spare = std::exchange(m_current, std::move(m_ready.front()));
            m_ready.pop_front();
            m_given = 0;
            m_changed.notify_all();
        }
        const std::size_t count = m_current.copy(buffer.data(), buffer.size(), m_given);
        m_given += count;
        return count;
    }

    void run(const std::stop_token& stop)
    {
        std::exception_ptr fault;
        try {
            for (std::string piece; !stop.stop_requested();) {
                piece.resize(pieceSize.size());
                piece.resize(m_source->read(piece));
                std::unique_lock lock{m_mutex};
                if (piece.empty() ||
                    !m_changed.wait(lock, stop, [this] { return m_ready.size() < mostPieces; }))
                    break;
                m_ready.push_back(std::exchange(piece, std::exchange(m_spare, {})));
                m_changed.notify_all();
            }
        } catch (...) {
            fault = std::current_exception();
        }
        const std::scoped_lock lock{m_mutex};
        m_fault = std::move(fault);
        m_ended = true;
        m_changed.notify_all();
    }

    std::unique_ptr<Layer> m_source;
    std::string m_current;
    std::size_t m_given = 0;

    std::mutex m_mutex;
    std::condition_variable_any m_changed;
    std::deque<std::string> m_ready;
    std::string m_spare;
    std::exception_ptr m_fault;
    bool m_ended = false;
    std::jthread m_thread; ///< Last, so that it ends before the rest.
};

} // namespace

TraceInput::TraceInput(const std::filesystem::path& path, const LoadControl& control)
    : m_control(control), m_top(std::make_unique<FileLayer>(path))
{
    std::error_code noSize;
    const std::uintmax_t size = std::filesystem::file_size(path, noSize);
    m_isPlainFile = !noSize;
    m_storedSize = bytesOf(noSize ? 0 : size);
    addDecoders();
}

TraceInput::TraceInput(std::string_view bytes, const LoadControl& control)
    : m_control(control), m_top(std::make_unique<MemoryLayer>(bytes)), m_storedSize(bytesOf(bytes.size()))
{
    addDecoders();
}

TraceInput::~TraceInput() = default;

void TraceInput::addDecoders()
{
    if (m_storedSize > m_control.limits.unpackedSize)
        refuseSize(m_control.limits);
    m_bottom = m_top.get();
    // Twice happens when a server compresses a .gz file that it sends.
    constexpr int mostPackings = 3;
    for (int packings = 1; isGzip(head()) || isZstd(head()); ++packings) {
        if (packings > mostPackings)
            throw InputError(fmt::format("it is compressed more than {} times over", mostPackings));
        if (isGzip(head()))
            m_top = std::make_unique<GzipLayer>(std::move(m_top), m_damage);
        else
            m_top = std::make_unique<ZstdLayer>(std::move(m_top), m_damage);
        m_top = std::make_unique<LimitingLayer>(std::move(m_top), *m_bottom, m_control);
    }
    if (const std::optional<bool> bigEndian = utf16Order(head()))
        m_top = std::make_unique<Utf16Layer>(std::move(m_top), *bigEndian);
    if (m_top.get() != m_bottom)
        m_top = std::make_unique<ReadAheadLayer>(std::move(m_top));
    m_isPlainFile = m_isPlainFile && m_top.get() == m_bottom;
}

std::string_view TraceInput::head()
{
    return m_top->peek();
}

std::size_t TraceInput::read(std::span<char> buffer)
{
    const std::size_t count = m_top->read(buffer);
    if (m_top->produced() > m_control.limits.unpackedSize)
        refuseSize(m_control.limits);
    const auto done = static_cast<double>(m_bottom->produced().count());
    m_control.reach(m_storedSize == Bytes{} ? 0 : done / static_cast<double>(m_storedSize.count()));
    return count;
}

} // namespace streamscope

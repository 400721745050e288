#pragma once

#include "formats/native/chunk_place.h"
#include "formats/native/notice.h"
#include "trace/trace_info.h"

#include <concepts>
#include <utility>

// The layout of each record in a .sscope stream: docs/file-format.md describes it. One `fields` function
// serves both directions. Only append fields: a reader gives those that a record lacks their defaults.
namespace streamscope::wire {

enum class Tag : std::uint8_t {
    Begin,
    Info,
    String,
    Lane,
    Detail,
    Span,
    Memory,
    Pool,
    Now,
    Loss,
    Warning,
    End,
    Notice,
    Place
};

/// A string, lane or detail with the id by which later records of the same trace refer to it.
template <typename Id, typename Value>
struct Definition {
    Id id{};
    Value value;
};

/// A span as differences from the one before it in its chunk.
struct PackedSpan {
    std::uint32_t lane = 0;
    std::uint32_t detail = 0;
    Duration sinceLastStart{};
    std::uint64_t length = 0;
    std::int64_t correlationStep = 0;
    Certainty certainty = Certainty::Exact;
};

// clang-format off
void fields(auto& io, Extent3& v) { io(v.x, v.y, v.z); }
void fields(auto& io, Interval& v) { io(v.start, v.end); }
void fields(auto& io, Setting& v) { io(v.key, v.value); }
void fields(auto& io, ProcessInfo& v) { io(v.id, v.name, v.rank, v.rankCount, v.job, v.clockShift); }
void fields(auto& io, RecorderCost& v) { io(v.kind, v.added); }
void fields(auto& io, SwapUse& v) { io(v.name, v.acted, v.passedThrough); }
void fields(auto& io, Loss& v) { io(v.reason, v.count); }
void fields(auto& io, Outcome& v) { io(v.ending, v.window); }
void fields(auto& io, Notice& v) { io(v.kind, v.request, v.text); }
void fields(auto& io, ChunkPlace& v) { io(v.trace, v.number, v.recordsBefore, v.records, v.recordsInTrace); }
void fields(auto& io, MemoryChange& v) { io(v.time, v.device, v.change, v.site); }
void fields(auto& io, PoolState& v) { io(v.time, v.device, v.reserved, v.releaseThreshold, v.holder); }
void fields(auto& io, Lane& v) { io(v.kind, v.process, v.device, v.number, v.name, v.flavour, v.priority); }
template <typename Id, typename Value>
void fields(auto& io, Definition<Id, Value>& v) { io(v.id, v.value); }
// clang-format on

void fields(auto& io, PackedSpan& v)
{
    io(v.lane, v.detail, v.sinceLastStart, v.length, v.correlationStep, v.certainty);
}

void fields(auto& io, SpanDetail& v)
{
    io(v.kind, v.name, v.stream, v.bytes, v.event, v.shape.grid, v.shape.block, v.shape.registersPerThread,
       v.shape.sharedMemory, v.channel, v.direction, v.source, v.destination, v.graph, v.threadLocalSerial,
       v.site, v.arguments, v.isMarkedOperator);
}

void fields(auto& io, DeviceInfo& v)
{
    io(v.id, v.name, v.computeMajor, v.computeMinor, v.smCount, v.threadsPerSm, v.blocksPerSm,
       v.registersPerSm, v.sharedMemoryPerSm, v.sharedMemoryReservedPerBlock, v.copyEngines, v.memory,
       v.power.limit, v.power.idle, v.power.busy, v.busId);
}

void fields(auto& io, TraceInfo& v)
{
    io(v.source, v.timing, v.title, v.devices, v.driverVersion, v.toolkitVersion, v.environment, v.recordedAt,
       v.origin, v.settings, v.workload, v.request, v.pass, v.clockOrigin, v.profiler, v.processes,
       v.driverRelease, v.recorderCosts, v.swaps);
}

/// Appends values to a string: integers as varints, signed ones zigzagged, lists with their length.
class Encoder {
public:
    explicit Encoder(std::string& out) : m_out(out) {}

    void operator()(const auto&... values) { (put(values), ...); }

private:
    void put(std::unsigned_integral auto value)
    {
        std::uint64_t rest = value;
        for (; rest >= 0x80; rest >>= 7U)
            m_out += static_cast<char>(rest | 0x80U);
        m_out += static_cast<char>(rest);
    }
    void put(std::signed_integral auto value)
    {
        const auto bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
        put(value < 0 ? ~(bits << 1U) : bits << 1U);
    }
    void put(Bytes value) { put(value.count()); }
    void put(Duration value) { put(value.count()); }
    template <typename Clock, typename Unit>
    void put(std::chrono::time_point<Clock, Unit> value)
    {
        put(value.time_since_epoch().count());
    }
    void put(const std::string& text)
    {
        put(text.size());
        m_out += text;
    }
    template <typename Value>
    void put(const std::optional<Value>& value)
    {
        put(value ? 1U : 0U);
        if (value)
            put(*value);
    }
    /// Each element carries its length, so that it too can gain fields.
    template <typename Value>
    void put(const std::vector<Value>& list)
    {
        put(list.size());
        for (const Value& value : list) {
            std::string element;
            Encoder{element}(value);
            put(element);
        }
    }
    template <typename Value>
        requires(!std::integral<Value>)
    void put(const Value& value)
    {
        if constexpr (std::is_enum_v<Value>)
            put(static_cast<std::underlying_type_t<Value>>(value));
        else
            fields(*this, const_cast<Value&>(value)); // An Encoder only reads.
    }

    std::string& m_out;
};

/// A record that no writer could have made.
class Malformed : public InputError {
public:
    Malformed() : InputError("a record is malformed") {}
};

/// Reads what an Encoder wrote. Throws Malformed.
class Decoder {
public:
    explicit Decoder(std::string_view in) : m_in(in) {}

    void operator()(auto&... values) { ((atEnd() ? void() : get(values)), ...); }
    bool atEnd() const { return m_in.empty(); }

    template <typename Value>
    Value read()
    {
        Value value{};
        (*this)(value);
        return value;
    }

    std::uint64_t varint()
    {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && !atEnd(); shift += 7) {
            const auto byte = static_cast<unsigned char>(m_in.front());
            m_in.remove_prefix(1);
            value |= std::uint64_t{byte & 0x7FU} << shift;
            if (byte < 0x80)
                return value;
        }
        throw Malformed{};
    }

    std::string_view lengthPrefixed()
    {
        const std::uint64_t length = varint();
        if (length > m_in.size())
            throw Malformed{};
        const std::string_view bytes = m_in.substr(0, length);
        m_in.remove_prefix(length);
        return bytes;
    }

private:
    template <std::integral Integer>
    void get(Integer& value)
    {
        const std::uint64_t bits = varint();
        if constexpr (std::is_signed_v<Integer>)
            narrow(value, static_cast<std::int64_t>((bits & 1U) != 0 ? ~(bits >> 1U) : bits >> 1U));
        else
            narrow(value, bits);
    }
    template <typename Integer>
    static void narrow(Integer& value, auto wide)
    {
        if (!std::in_range<Integer>(wide))
            throw Malformed{};
        value = static_cast<Integer>(wide);
    }
    void get(bool& value) { value = varint() != 0; }
    void get(Bytes& value) { value = Bytes{read<std::int64_t>()}; }
    void get(Duration& value) { value = Duration{read<std::int64_t>()}; }
    template <typename Clock, typename Unit>
    void get(std::chrono::time_point<Clock, Unit>& value)
    {
        value = std::chrono::time_point<Clock, Unit>{Unit{read<std::int64_t>()}};
    }
    void get(std::string& text) { text = lengthPrefixed(); }
    template <typename Value>
    void get(std::optional<Value>& value)
    {
        if (varint() != 0)
            value = read<Value>();
    }
    template <typename Value>
    void get(std::vector<Value>& list)
    {
        constexpr std::uint64_t longestList = 4096;
        const std::uint64_t count = varint();
        if (count > longestList)
            throw Malformed{};
        while (list.size() < count)
            Decoder{lengthPrefixed()}(list.emplace_back());
    }
    template <typename Value>
        requires(!std::integral<Value>)
    void get(Value& value)
    {
        if constexpr (std::is_enum_v<Value>) {
            value = Value{read<std::underlying_type_t<Value>>()};
            if constexpr (NamedEnum<Value>) {
                if (indexOf(value) >= enumNames<Value>.size())
                    throw Malformed{};
            }
        } else {
            fields(*this, value);
        }
    }

    std::string_view m_in;
};

/// Calls `take` with the tag and a Decoder of each record in a chunk. Throws Malformed.
void forEachRecord(std::string_view records, auto take)
{
    for (Decoder chunk{records}; !chunk.atEnd();) {
        const auto tag = chunk.read<Tag>();
        Decoder record{chunk.lengthPrefixed()};
        take(tag, record);
    }
}

} // namespace streamscope::wire

#include "formats/json_writer.h"

#include "base/text.h"

#include <fmt/format.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <cmath>

namespace streamscope {

struct JsonWriter::State {
    rapidjson::StringBuffer buffer;
    rapidjson::PrettyWriter<rapidjson::StringBuffer> indented{buffer};
    rapidjson::Writer<rapidjson::StringBuffer> line{buffer};
    bool isInLine = false;

    void write(auto action)
    {
        isInLine ? action(line) : action(indented);
        isInLine = isInLine && !line.IsComplete();
    }
};

JsonWriter::JsonWriter() : m_state(std::make_unique<State>())
{
    m_state->indented.SetIndent(' ', 2);
}

JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::key(std::string_view name)
{
    value(name);
    return *this;
}

void JsonWriter::value(std::string_view text)
{
    const bool isAscii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    const std::string mended = isAscii ? std::string{} : validUtf8(text);
    const char* const valid = isAscii && !text.empty() ? &text.front() : mended.c_str();
    const auto size = static_cast<rapidjson::SizeType>(isAscii ? text.size() : mended.size());
    m_state->write([&](auto& writer) { writer.String(valid, size); });
}

void JsonWriter::value(bool flag)
{
    m_state->write([&](auto& writer) { writer.Bool(flag); });
}

void JsonWriter::value(double number)
{
    if (std::isfinite(number))
        m_state->write([&](auto& writer) { writer.Double(number); });
    else
        null();
}

void JsonWriter::integer(std::int64_t number)
{
    m_state->write([&](auto& writer) { writer.Int64(number); });
}

void JsonWriter::null()
{
    m_state->write([&](auto& writer) { writer.Null(); });
}

void JsonWriter::microseconds(Duration duration)
{
    const std::string number = fmt::format("{}.{:03}", duration.count() / 1000, duration.count() % 1000);
    m_state->write(
        [&](auto& writer) { writer.RawValue(number.data(), number.size(), rapidjson::kNumberType); });
}

void JsonWriter::beginLine()
{
    m_state->indented.SetIndent(' ', 0).RawValue("", 0,
                                                 rapidjson::kObjectType); // The comma and the line end.
    m_state->indented.SetIndent(' ', 2);
    m_state->line.Reset(m_state->buffer);
    m_state->isInLine = true;
}

void JsonWriter::beginObject()
{
    m_state->write([&](auto& writer) { writer.StartObject(); });
}

void JsonWriter::endObject()
{
    m_state->write([&](auto& writer) { writer.EndObject(); });
}

void JsonWriter::beginArray()
{
    m_state->write([&](auto& writer) { writer.StartArray(); });
}

void JsonWriter::endArray()
{
    m_state->write([&](auto& writer) { writer.EndArray(); });
}

std::string JsonWriter::text() const
{
    return std::string{m_state->buffer.GetString(), m_state->buffer.GetSize()} + '\n';
}

std::string JsonWriter::take()
{
    std::string written{m_state->buffer.GetString(), m_state->buffer.GetSize()};
    m_state->buffer.Clear();
    return written;
}

} // namespace streamscope

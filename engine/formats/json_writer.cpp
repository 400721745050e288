#include "formats/json_writer.h"

#include "base/text.h"

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <cmath>

namespace streamscope {

struct JsonWriter::State {
    rapidjson::StringBuffer buffer;
    rapidjson::PrettyWriter<rapidjson::StringBuffer> writer{buffer};
};

JsonWriter::JsonWriter() : m_state(std::make_unique<State>())
{
    m_state->writer.SetIndent(' ', 2);
}

JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::key(std::string_view name)
{
    value(name);
    return *this;
}

void JsonWriter::value(std::string_view text)
{
    const std::string valid = validUtf8(text);
    m_state->writer.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

void JsonWriter::value(bool flag)
{
    m_state->writer.Bool(flag);
}

void JsonWriter::value(double number)
{
    if (std::isfinite(number))
        m_state->writer.Double(number);
    else
        null();
}

void JsonWriter::integer(std::int64_t number)
{
    m_state->writer.Int64(number);
}

void JsonWriter::null()
{
    m_state->writer.Null();
}

void JsonWriter::beginObject()
{
    m_state->writer.StartObject();
}

void JsonWriter::endObject()
{
    m_state->writer.EndObject();
}

void JsonWriter::beginArray()
{
    m_state->writer.StartArray();
}

void JsonWriter::endArray()
{
    m_state->writer.EndArray();
}

std::string JsonWriter::text() const
{
    return std::string{m_state->buffer.GetString(), m_state->buffer.GetSize()} + '\n';
}

} // namespace streamscope

#pragma once

#include "base/units.h"

#include <concepts>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

namespace streamscope {

/// Builds an indented JSON document. Durations are written as nanoseconds and sizes as bytes. Bytes that
/// are not UTF-8 become U+FFFD, and a number that is not finite becomes null.
class JsonWriter {
public:
    JsonWriter();
    ~JsonWriter();
    JsonWriter(const JsonWriter&) = delete;
    JsonWriter& operator=(const JsonWriter&) = delete;

    JsonWriter& key(std::string_view name);
    void value(std::string_view text);
    void value(const char* text) { value(std::string_view{text}); }
    void value(bool flag);
    void value(double number);
    void value(std::integral auto number) { integer(static_cast<std::int64_t>(number)); }
    void value(Duration duration) { integer(duration.count()); }
    void value(Bytes bytes) { integer(bytes.count()); }
    void null();
    /// Exact to the nanosecond, as a double is not. `duration` is not negative.
    void microseconds(Duration duration);

    template <typename Value>
    void value(const std::optional<Value>& maybe)
    {
        if (maybe)
            value(*maybe);
        else
            null();
    }

    void object(std::invocable auto writeMembers)
    {
        beginObject();
        writeMembers();
        endObject();
    }

    /// An array's item that takes one line, with no spaces.
    void objectLine(std::invocable auto writeMembers)
    {
        beginLine();
        object(writeMembers);
    }

    void array(std::invocable auto writeItems)
    {
        beginArray();
        writeItems();
        endArray();
    }

    void array(const std::ranges::range auto& items, auto writeItem)
    {
        array([&] {
            for (const auto& item : items)
                writeItem(item);
        });
    }

    void array(const std::ranges::range auto& items)
    {
        array(items, [this](const auto& item) { value(item); });
    }

    /// An array with one object for each item.
    void objects(const std::ranges::range auto& items, auto writeMembers)
    {
        array(items, [&](const auto& item) { object([&] { writeMembers(item); }); });
    }

    /// The document, ending in a newline.
    std::string text() const;
    /// Hands over what has been written since the last time, for a document too large to hold.
    std::string take();

private:
    void integer(std::int64_t number);
    void beginLine();
    void beginObject();
    void endObject();
    void beginArray();
    void endArray();

    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace streamscope

#include "formats/export/argument_json.h"

#include "trace/arguments.h"

#include <charconv>

namespace streamscope {
namespace {

bool take(std::string_view& text, std::string_view expected)
{
    const bool isThere = text.starts_with(expected);
    text.remove_prefix(isThere ? expected.size() : 0);
    return isThere;
}

/// Takes a value from the front of `text` if it would read back to the letter, and writes it to any `json`.
bool takeValue(std::string_view& text, int depth, JsonWriter* json)
{
    constexpr int deepest = 8;
    if (depth < deepest && take(text, "[")) {
        bool isWhole = take(text, "]");
        const auto takeItems = [&] {
            while (!isWhole && takeValue(text, depth + 1, json)) {
                isWhole = take(text, "]");
                if (!isWhole && !take(text, ", "))
                    return;
            }
        };
        json != nullptr ? json->array(takeItems) : takeItems();
        return isWhole;
    }
    if (depth > 0 && take(text, "\"")) {
        const std::string_view word = text.substr(0, text.find_first_of("\"\\"));
        text.remove_prefix(word.size());
        if (json != nullptr)
            json->value(word);
        return take(text, "\"");
    }
    std::int64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    if (json != nullptr)
        json->value(number);
    return take(text, std::to_string(number));
}

} // namespace

void writeArguments(JsonWriter& json, std::string_view arguments)
{
    for (auto [name, value] : argumentsIn(arguments)) {
        json.key(name);
        if (std::string_view rest = value; takeValue(rest, 0, nullptr) && rest.empty())
            takeValue(value, 0, &json);
        else
            json.value(value);
    }
}

} // namespace streamscope

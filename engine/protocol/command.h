#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace streamscope {

/// A word and its fields, which may hold any bytes.
struct Command {
    std::string verb;
    std::vector<std::string> fields;

    std::string encoded() const;
    friend bool operator==(const Command&, const Command&) = default;
};

/// Finds the commands in bytes that arrive in any pieces.
class CommandReader {
public:
    void feed(std::string_view bytes) { m_pending += bytes; }
    /// None until a whole one has come. Throws InputError for bytes that are no command.
    std::optional<Command> next();

private:
    std::string m_pending;
};

} // namespace streamscope

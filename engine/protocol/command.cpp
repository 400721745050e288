#include "protocol/command.h"

#include "base/errors.h"
#include "base/quantities.h"
#include "base/text.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

constexpr std::int64_t longestField = 1 << 24;

} // namespace

/// A line with the verb and the length of each field, then the fields.
std::string Command::encoded() const
{
    std::string head = verb;
    std::string body;
    for (const std::string& field : fields) {
        head += fmt::format(" {}", field.size());
        body += field;
    }
    return head + "\n" + body;
}

std::optional<Command> CommandReader::next()
{
    const std::size_t lineEnd = m_pending.find('\n');
    if (lineEnd == std::string::npos)
        return std::nullopt;
    const auto words = split(std::string_view{m_pending}.substr(0, lineEnd), ' ');
    Command command{std::string{words.front()}};
    std::size_t at = lineEnd + 1;
    for (const std::string_view word : std::span{words}.subspan(1)) {
        const auto length = static_cast<std::size_t>(parseInteger(word, 0, longestField));
        if (at + length > m_pending.size())
            return std::nullopt;
        command.fields.push_back(m_pending.substr(at, length));
        at += length;
    }
    m_pending.erase(0, at);
    return command;
}

} // namespace streamscope

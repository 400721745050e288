#include "protocol/record_protocol.h"

#include "base/quantities.h"

#include <fmt/format.h>

#include <limits>

namespace streamscope {
namespace {

constexpr std::string_view recordVerb = "record";
constexpr std::size_t optionFields = 11;

Duration nanosecondsIn(std::string_view field)
{
    return Duration{parseInteger(field, 0, std::numeric_limits<std::int64_t>::max())};
}

} // namespace

RecordOrder RecordOrder::fromCommand(const Command& command)
{
    const std::vector<std::string>& fields = command.fields;
    if (command.verb != recordVerb || fields.size() <= optionFields)
        throw InputError(fmt::format("unknown command '{}'", command.verb));
    return {{.light = parseSwitch(fields[0]),
             .hostOnly = parseSwitch(fields[10]),
             .callbacks = parseEnum<CallbackTiming>(fields[1]),
             .graphs = parseEnum<GraphDetail>(fields[9]),
             .cupti = fields[2],
             .delay = nanosecondsIn(fields[3]),
             .duration = fields[4].empty() ? std::nullopt : std::optional{nanosecondsIn(fields[4])},
             .range = fields[5],
             .swaps = SwapSet::fromText(fields[7]),
             .swapsMayChange = parseSwitch(fields[8])},
            {fields.begin() + optionFields, fields.end()},
            fields[6]};
}

Command RecordOrder::command() const
{
    Command command{std::string{recordVerb},
                    {options.light ? "1" : "0", std::string{nameOf(options.callbacks)}, options.cupti,
                     std::to_string(options.delay.count()),
                     options.duration ? std::to_string(options.duration->count()) : "", options.range, title,
                     options.swaps.text(), options.swapsMayChange ? "1" : "0",
                     std::string{nameOf(options.graphs)}, options.hostOnly ? "1" : "0"}};
    command.fields.insert(command.fields.end(), words.begin(), words.end());
    return command;
}

RecorderBrief RecorderBrief::fromText(std::string_view text)
{
    std::string encoded{text};
    if (const std::size_t lineEnd = encoded.find(';'); lineEnd != std::string::npos)
        encoded[lineEnd] = '\n';
    CommandReader reader;
    reader.feed(encoded);
    const RecordOrder order = RecordOrder::fromCommand(reader.next().value_or(Command{}));
    return {order.options, order.words.front(), Time{nanosecondsIn(order.words.back())}};
}

std::string RecorderBrief::text() const
{
    std::string encoded =
        RecordOrder{options, {socket, std::to_string(nanosecondsOf(origin))}}.command().encoded();
    encoded[encoded.find('\n')] = ';'; // Launchers that copy the environment expect one line a variable.
    return encoded;
}

} // namespace streamscope

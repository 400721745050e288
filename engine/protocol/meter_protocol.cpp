#include "protocol/meter_protocol.h"

#include "base/quantities.h"
#include "protocol/command.h"

#include <fmt/format.h>

#include <limits>

namespace streamscope {

MeterSetup MeterSetup::fromText(std::string_view text)
{
    CommandReader reader;
    reader.feed(text);
    const std::vector<std::string> fields = reader.next().value_or(Command{}).fields;
    if (fields.size() % 2 != 1)
        throw InputError("a process described its GPU in an unknown way");
    MeterSetup setup{.gpu = static_cast<int>(parseInteger(fields[0], 0, std::numeric_limits<int>::max()))};
    for (std::size_t index = 1; index < fields.size(); index += 2)
        setup.environment.push_back({fields[index], fields[index + 1]});
    return setup;
}

std::string MeterSetup::text() const
{
    Command command{"meter", {std::to_string(gpu)}};
    for (const Setting& variable : environment)
        command.fields.insert(command.fields.end(), {variable.key, variable.value});
    return command.encoded();
}

std::string costsText(std::span<const RecorderCost> costs)
{
    std::string text;
    for (const RecorderCost& cost : costs)
        text += fmt::format("{} {}\n", cost.kind, cost.added.count());
    return text;
}

std::vector<RecorderCost> costsFromText(std::string_view text)
{
    if (!text.ends_with('\n'))
        throw InputError("the recorder's costs are cut short");
    std::vector<RecorderCost> costs;
    for (const std::string_view line : split(text.substr(0, text.size() - 1), '\n')) {
        const std::size_t space = line.find(' ');
        costs.push_back({std::string{line.substr(0, space)},
                         Duration{parseInteger(line.substr(space + 1), 0, std::numeric_limits<int>::max())}});
    }
    return costs;
}

} // namespace streamscope

#include "trace/arguments.h"

namespace streamscope {

void appendArgument(std::string& arguments, Argument argument)
{
    constexpr std::string_view ellipsis = "…";
    std::string value = terminalSafe(argument.value);
    // The last is XLA's `tf_op` for an operation without a name.
    if (value.empty() || value == "[]" || value == "null" || value == "XlaModule:")
        return;
    if (value.size() > longestArgument) {
        std::size_t kept = longestArgument - ellipsis.size();
        while ((static_cast<unsigned char>(value[kept]) & 0xC0U) == 0x80U)
            --kept;
        value.replace(kept, std::string::npos, ellipsis);
    }
    if (arguments.size() + argument.name.size() + value.size() + 2 <= longestArguments)
        arguments.append(argument.name).append(1, '\t').append(value).append(1, '\n');
}

std::vector<Argument> argumentsIn(std::string_view arguments)
{
    std::vector<Argument> found;
    if (arguments.empty())
        return found;
    std::size_t next = 0;
    for (const std::string_view line : split(arguments.substr(0, longestArguments), '\n')) {
        const std::size_t tab = line.find('\t');
        const std::size_t index = argumentIndex(line.substr(0, tab));
        if (tab != std::string_view::npos && index >= next && index < argumentNames.size()) {
            found.push_back({argumentNames.at(index), line.substr(tab + 1)});
            next = index + 1;
        }
    }
    return found;
}

} // namespace streamscope

#pragma once

#include "base/enum_names.h"

#include <string>
#include <vector>

// What another profiler said of a span: the text of SpanDetail::arguments, a line of "name<TAB>value" each.
namespace streamscope {

/// All that are kept, in the order in which they are shown. Ids and counters are not among them, for they
/// would make every span's detail unique, and nor is anything that could hold a program's data.
inline constexpr auto argumentNames = nameList(
    // PyTorch's collectives,
    "Collective name", "dtype", "In msg nelems", "Out msg nelems", "Group size", "Src Rank", "Dst Rank",
    "Process Group Name", "Process Group Description", "Process Group Ranks", "In split size",
    "Out split size",
    // what our recorder has from NCCL besides,
    "Message bytes", "Group rank",
    // PyTorch's operators,
    "Input Dims", "Input type", "Input Strides", "num_warps", "num_stages",
    // and XLA's.
    "name", "tf_op", "annotation", "hlo_op", "hlo_module", "shape");

/// Its place in argumentNames, or their count.
constexpr std::size_t argumentIndex(std::string_view name)
{
    return std::ranges::find(argumentNames, name) - argumentNames.begin();
}

/// In bytes: of one value, and of all that one span has.
inline constexpr std::size_t longestArgument = 512;
inline constexpr std::size_t longestArguments = 2048;

struct Argument {
    std::string_view name;
    std::string_view value;

    friend bool operator==(const Argument&, const Argument&) = default;
};

/// Call it in the order of argumentNames. A value that is too long is cut and ends in an ellipsis. One that
/// says nothing, or no longer fits, is left out.
void appendArgument(std::string& arguments, Argument argument);

/// Only what appendArgument() could have written, since the text may come from a file.
std::vector<Argument> argumentsIn(std::string_view arguments);

} // namespace streamscope

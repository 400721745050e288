#include "trace/communication.h"

#include "base/text.h"

namespace streamscope {
namespace {

using enum CommunicationLibrary;

struct Sign {
    std::string_view text;
    std::optional<CommunicationKernel> kernel;
};

// The first that a name holds decides. Where it gives no exchange, the rest of the name may.
constexpr auto signs = std::to_array<Sign>({
    {"ncclDevKernel", {{Nccl}}},
    {"ncclKernel", {{Nccl}}},
    {"ncclSymDevKernel", {{Nccl}}},
    {"ncclSymkDevKernel", {{Nccl}}},
    {"rcclGenericKernel", {{Nccl}}},
    {"mscclKernel", {{Nccl}}},
    {"nvshmemi_", {{Nvshmem}}},
    {"get_dispatch_layout", std::nullopt}, // DeepEP's, which only counts tokens.
    {"deep_ep::", {{DeepEp, Exchange::AllToAll}}},
    {"dpsk::ep::", {{DeepEp, Exchange::AllToAll}}},
    {"cross_device_reduce_", {{Custom, Exchange::AllReduce}}},    // vLLM and SGLang.
    {"_shot_all_reduce_kernel", {{Custom, Exchange::AllReduce}}}, // PyTorch's symmetric memory.
    {"multimem_all_", {{Custom}}},
});

} // namespace

std::optional<CommunicationKernel> communicationKernelNamed(std::string_view name)
{
    const auto completed = [name](CommunicationKernel kernel, std::size_t from) {
        if (kernel.exchange == Exchange::Unknown)
            kernel.exchange = exchangeNamed(name.substr(from, name.find_first_of("<(", from) - from));
        return kernel;
    };
    for (const auto& [text, kernel] : signs) {
        if (const std::size_t at = name.find(text); at != std::string_view::npos)
            return kernel ? std::optional{completed(*kernel, at)} : std::nullopt;
    }
    if (name.starts_with("nccl") || name.starts_with("void nccl"))
        return completed({Nccl}, 0);
    return std::nullopt;
}

Exchange exchangeNamed(std::string_view name)
{
    using enum Exchange;
    constexpr auto words = std::to_array<std::pair<std::string_view, Exchange>>({
        {"reducescatter", ReduceScatter},
        {"allreduce", AllReduce},
        {"allgather", AllGather},
        {"alltoall", AllToAll},
        {"broadcast", Broadcast},
        {"send", SendReceive},
        {"recv", SendReceive},
        {"reduce", Reduce},
        {"gather", Gather},
        {"scatter", Scatter},
    });
    std::string plain = lowercase(name);
    std::erase(plain, '_');
    const auto* const found =
        std::ranges::find_if(words, [&plain](const auto& word) { return contains(plain, word.first); });
    return found == words.end() ? Unknown : found->second;
}

} // namespace streamscope

#pragma once

#include "base/enum_names.h"

#include <optional>

// The kernels that move data between ranks. Such a kernel spends much of its time waiting for the others.
namespace streamscope {

enum class CommunicationLibrary : std::uint8_t {
    Nccl, ///< And RCCL.
    Nvshmem,
    DeepEp,
    Custom, ///< A framework's own all-reduce within one machine.
};

enum class Exchange : std::uint8_t {
    Unknown,
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    // In these a rank may be done before another has begun.
    Broadcast,
    Reduce,
    Gather,
    Scatter,
    SendReceive,
};
constexpr auto namesOf(Exchange)
{
    return nameList("collective", "all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast",
                    "reduce", "gather", "scatter", "send or receive");
}

struct CommunicationKernel {
    CommunicationLibrary library = CommunicationLibrary::Nccl;
    Exchange exchange = Exchange::Unknown;
};

/// None for a kernel that computes.
std::optional<CommunicationKernel> communicationKernelNamed(std::string_view name);
/// From any library's word for it: "ncclAllGather", "_allgather_base", "all_to_allv".
Exchange exchangeNamed(std::string_view name);

} // namespace streamscope

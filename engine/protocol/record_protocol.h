#pragma once

#include "base/enum_names.h"
#include "base/units.h"
#include "protocol/command.h"
#include "trace/swaps.h"

// Recording takes three processes. The viewer starts the collector, here or behind a launcher. The collector
// starts the program, into which CUDA loads the recorder, and merges what each of its processes sends.
namespace streamscope {

/// Timing a program's host functions rests on undocumented behaviour. Auto does so on drivers that were
/// tried.
enum class CallbackTiming : std::uint8_t { Auto, On, Off };
constexpr auto namesOf(CallbackTiming)
{
    return nameList("auto", "on", "off");
}

/// Node by node, a graph of short kernels runs slower than it does alone.
enum class GraphDetail : std::uint8_t { Nodes, Whole };
constexpr auto namesOf(GraphDetail)
{
    return nameList("nodes", "whole");
}

struct RecordOptions {
    bool light = false;    ///< GPU work and NVTX ranges, without the calls.
    bool hostOnly = false; ///< Without the GPU's work and the calls' sites, which are most of the cost.
    CallbackTiming callbacks = CallbackTiming::Auto;
    GraphDetail graphs = GraphDetail::Nodes;
    std::string cupti; ///< The library or its folder, on the program's machine. Empty: look for it.

    // What to keep. Times count from the program's start.
    Duration delay{};
    std::optional<Duration> duration;
    std::string range; ///< The name of an NVTX range. Empty: all.

    SwapSet swaps; ///< In force from the start.
    bool swapsMayChange =
        false; ///< While the program runs. With neither of these, no swap is loaded into it.

    bool preloadsSwaps() const { return swapsMayChange || !swaps.without(Swap::Queues).empty(); }
    bool keepsAll() const { return delay == Duration{} && !duration && range.empty(); }
    friend bool operator==(const RecordOptions&, const RecordOptions&) = default;
};

/// The viewer's first command to the collector.
struct RecordOrder {
    RecordOptions options;
    std::vector<std::string> words;
    std::string title; ///< Empty: titleOf() the words.

    /// Throws InputError.
    static RecordOrder fromCommand(const Command& command);
    Command command() const;
};

/// Bytes for the program's standard input, or none at its end. NoticeKind::Done acknowledges each.
inline constexpr std::string_view inputVerb = "input";
/// A signal's number, to send to the program.
inline constexpr std::string_view signalVerb = "signal";
/// The same, where the user means to end it, so that the trace is marked as stopped and not as failed.
inline constexpr std::string_view endVerb = "end";
/// SwapSet::text() of the swaps to put in force. The collector passes it on to each process.
inline constexpr std::string_view swapVerb = "swap";
// After stopVerb the trace ends and the program runs on. It also does when the commands end.
// NoticeKind::Ready has its process id, and the file that then gets its output.

/// In a NoticeKind::Failure's `request`: the fault lies in the order.
inline constexpr std::uint32_t badRequestFailure = 1;
/// The same: a process used CUDA and could not be recorded. The trace says why, and the collector goes on.
inline constexpr std::uint32_t recorderFailure = 2;

/// What the collector tells the recorder, in a variable that the program's children inherit too.
struct RecorderBrief {
    static constexpr const char* variable = "STREAMSCOPE_RECORDER";

    RecordOptions options;
    std::string socket; ///< See local_socket.h.
    Time origin;        ///< When the program was started.

    /// Throws InputError.
    static RecorderBrief fromText(std::string_view text);
    std::string text() const;
};

} // namespace streamscope

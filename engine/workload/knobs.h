#pragma once

#include "workload/workload.h"

#include <span>

namespace streamscope {

/// How a knob's value is typed, so that a form can choose its editor.
enum class KnobType : std::uint8_t {
    Count,      ///< From `least` to `most`.
    Iterations, ///< A count, or `untilStopped`.
    Sizes,      ///< One size, or a comma-separated list that sets it stream by stream.
    Choice,     ///< One of `choices`.
    Choices,    ///< One of `choices`, or a comma-separated list that sets it stream by stream.
    Switch,     ///< "true" or "false".
};

inline constexpr std::string_view untilStopped = "until-stopped";

/// One knob, as files, `--set` and the window all see it: by key, with its value as text.
struct Knob {
    std::string_view key;
    std::string_view label;
    std::string_view help; ///< With the CUDA call or variable that it stands for.
    KnobType type = KnobType::Count;
    std::int64_t least = 0;
    std::int64_t most = 0;
    std::span<const std::string_view> choices;
    std::span<const std::string_view> choiceHelp; ///< One for each choice.
    bool needsNewWorker = false;

    std::string (*get)(const Knobs&) = nullptr;
    /// Throws InputError.
    void (*set)(Knobs&, std::string_view) = nullptr;
    /// Whether it makes any difference to this workload.
    bool (*bearsOn)(const Workload&) = [](const Workload&) { return true; };
};

std::span<const Knob> allKnobs();

/// Throws InputError, with the nearest key.
const Knob& knobNamed(std::string_view key);

/// Throws InputError, which names the key. Call validate() once all are set.
void setKnob(Knobs& knobs, std::string_view key, std::string_view value);

/// Applies `--set` arguments ("KEY=VALUE") and validates the result.
Workload withSettings(Workload workload, std::span<const std::string> assignments);

/// What a picture or a report says of a run: the main knobs, and the others that bear on this workload and
/// are not at their defaults.
std::vector<Setting> notableSettings(const Workload& workload);

} // namespace streamscope

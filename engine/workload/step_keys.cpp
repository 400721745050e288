#include "workload/step_keys.h"

#include "base/quantities.h"

#include <fmt/format.h>

#include <algorithm>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// Every spinning kernel must end by itself, even if nothing is left to stop it.
constexpr Duration longestStep = 60s;
constexpr int mostRepeats = 1'000'000;
constexpr int mostBlocks = 100'000'000;
constexpr int mostPercent = 100'000;
constexpr int mostThreadsInBlock = 1024;

bool anyStep(StepKind /*kind*/)
{
    return true;
}

bool takesTime(StepKind kind)
{
    return kind == StepKind::Kernel || kind == StepKind::ThrustTransform || kind == StepKind::Sleep ||
           kind == StepKind::Callback;
}

template <StepKind... kinds>
bool isOneOf(StepKind kind)
{
    return ((kind == kinds) || ...);
}

std::string streamsText(const Step& step)
{
    std::string text;
    for (const StreamIndex stream : step.streams)
        text += fmt::format("{}{}", text.empty() ? "" : ", ", stream + 1);
    return text.empty() ? "all" : text;
}

void setStreams(Step& step, std::string_view text)
{
    step.streams.clear();
    if (sameName(text, "all"))
        return;
    for (const std::string_view item : split(text, ','))
        step.streams.push_back(static_cast<StreamIndex>(parseInteger(item, 1, mostStreams)) - 1);
    std::ranges::sort(step.streams);
    if (const auto twice = std::ranges::adjacent_find(step.streams); twice != step.streams.end())
        throw InputError(fmt::format("stream {} is listed twice", *twice + 1));
}

void setDuration(Step& step, std::string_view text)
{
    step.duration = parseDuration(text);
    if (step.duration > longestStep)
        throw InputError(fmt::format("'{}' is not from 0 to {}", trimmed(text), formatDuration(longestStep)));
}

void setGrid(Step& step, std::string_view text)
{
    text = trimmed(text);
    const bool isPercent = text.ends_with('%');
    if (isPercent)
        text.remove_suffix(1);
    step.grid = {static_cast<int>(parseInteger(text, 1, isPercent ? mostPercent : mostBlocks)), isPercent};
}

void setSharedMemory(Step& step, std::string_view text)
{
    step.sharedMemory = parseBytes(text);
    if (step.sharedMemory > mebibyte)
        throw InputError(fmt::format("no GPU gives a block {}", formatBytes(step.sharedMemory)));
}

template <auto member>
StepKey textKey(std::string_view key, bool (*appliesTo)(StepKind))
{
    return {key, appliesTo, [](const Step& step) { return step.*member; },
            [](Step& step, std::string_view text) { step.*member = trimmed(text); }};
}

template <auto member, int most>
StepKey countKey(std::string_view key, bool (*appliesTo)(StepKind))
{
    return {key, appliesTo, [](const Step& step) { return std::to_string(step.*member); },
            [](Step& step, std::string_view text) {
                step.*member = static_cast<int>(parseInteger(text, 1, most));
            }};
}

template <auto member>
StepKey switchKey(std::string_view key, bool (*appliesTo)(StepKind))
{
    return {key, appliesTo, [](const Step& step) { return std::string{step.*member ? "true" : "false"}; },
            [](Step& step, std::string_view text) { step.*member = parseSwitch(text); }};
}

template <auto member>
StepKey choiceKey(std::string_view key, bool (*appliesTo)(StepKind))
{
    using Enum = std::remove_reference_t<decltype(std::declval<Step>().*member)>;
    return {key, appliesTo, [](const Step& step) { return std::string{nameOf(step.*member)}; },
            [](Step& step, std::string_view text) { step.*member = parseEnum<Enum>(text); }};
}

} // namespace

std::span<const StepKey> stepKeys()
{
    static const std::vector<StepKey> keys{
        textKey<&Step::name>("name", isOwnKernel),
        choiceKey<&Step::when>("when", anyStep),
        {"streams", anyStep, streamsText, setStreams},
        countKey<&Step::repeat, mostRepeats>("repeat", anyStep),
        {"duration", takesTime, [](const Step& step) { return exactDuration(step.duration); }, setDuration},
        {"grid", isOwnKernel,
         [](const Step& step) {
             return fmt::format("{}{}", step.grid.amount, step.grid.isPercentOfGpu ? "%" : "");
         },
         setGrid},
        countKey<&Step::block, mostThreadsInBlock>("block", isOwnKernel),
        {"shared_memory", isOwnKernel, [](const Step& step) { return exactBytes(step.sharedMemory); },
         setSharedMemory},
        switchKey<&Step::onDefaultStream>(
            "default_stream", isOneOf<StepKind::Kernel, StepKind::CopyToDevice, StepKind::CopyToHost,
                                      StepKind::CopyOnDevice, StepKind::Memset>),
        switchKey<&Step::firstUse>("first_use", isOneOf<StepKind::Kernel>),
        textKey<&Step::event>("event", isOneOf<StepKind::RecordEvent, StepKind::WaitEvent>),
        choiceKey<&Step::api>("api", isOneOf<StepKind::Callback>),
        choiceKey<&Step::scope>("scope", isOneOf<StepKind::Synchronize>),
    };
    return keys;
}

Step defaultStep(StepKind kind)
{
    Step step{.kind = kind};
    if (kind == StepKind::Kernel || kind == StepKind::Sleep || kind == StepKind::Callback)
        step.duration = 1ms;
    return step;
}

void setStepKey(Step& step, std::string_view key, std::string_view value)
{
    const auto keys = stepKeys();
    const auto found =
        std::ranges::find_if(keys, [&](const StepKey& entry) { return sameName(entry.key, key); });
    if (found == keys.end() || !found->appliesTo(step.kind)) {
        std::vector<std::string_view> known{"do"};
        for (const StepKey& entry : keys) {
            if (entry.appliesTo(step.kind))
                known.push_back(entry.key);
        }
        if (found == keys.end())
            throw InputError(unknownName("key", key, known));
        throw InputError(fmt::format("{}: a {} step has no such key; it has {}", found->key,
                                     nameOf(step.kind), fmt::join(known, ", ")));
    }
    parseOption(found->key, [&] { found->set(step, value); });
}

} // namespace streamscope

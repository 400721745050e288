#include "targets/targets.h"

#include "base/files.h"
#include "base/quantities.h"
#include "protocol/record_protocol.h"
#include "protocol/worker_protocol.h"
#include "schedule/profile.h"
#include "trace/labels.h"
#include "workload/knobs.h"
#include "workload/plan.h"
#include "workload/workload_file.h"

#include "support/files.h"

namespace streamscope::fuzz {
namespace {

std::vector<std::string> filesIn(std::string_view folder)
{
    std::vector<std::string> texts;
    for (const auto& entry : std::filesystem::directory_iterator{test::sourcePath(folder)})
        texts.push_back(readFile(entry.path(), mebibyte));
    std::ranges::sort(texts);
    return texts;
}

void readWorkload(std::string_view input)
{
    for (const Variant& variant : parseWorkloadFile(input, "input.toml").variants) {
        const std::string written = toToml(variant.workload);
        try {
            require(toToml(parseWorkloadFile(written, "input.toml").variant({}).workload) == written,
                    written);
        } catch (const InputError& error) {
            require(false, error.what() + ('\n' + written));
        }
        const Plan plan{variant.workload};
        Plan::Cursor cursor = plan.cursor(0);
        for (int count = 0; count < 100 && cursor.next(); ++count) {
        }
    }
}

void readProfile(std::string_view input)
{
    const DeviceProfile profile = parseProfile(input, "input.toml");
    require(parseProfile(toToml(profile), "input.toml") == profile);
    for (std::size_t cost = 0; cost < enumNames<Cost>.size(); ++cost)
        profile.cost(static_cast<Cost>(cost), gibibyte);
}

void readCommands(std::string_view input)
{
    CommandReader reader;
    reader.feed(input.substr(0, input.size() / 2));
    std::optional<Command> command = reader.next();
    reader.feed(input.substr(input.size() / 2));
    if (!command)
        command = reader.next();
    for (; command; command = reader.next()) {
        CommandReader again;
        again.feed(command->encoded());
        require(again.next() == command);
        if (command->verb == "setup")
            WorkerSetup::fromArguments(command->fields);
        else if (command->verb == "record")
            RecordOrder::fromCommand(*command);
        else if (command->verb == "brief" && !command->fields.empty())
            RecorderBrief::fromText(command->fields.front());
        else if (command->verb != stopVerb)
            Order::fromCommand(*command);
    }
}

std::vector<std::string> commandSeeds()
{
    const Order order{1,
                      parseWorkloadFile(filesIn("resources/lessons").front(), "seed").variant({}).workload};
    const WorkerSetup setup{.environment = {{"CUDA_LAUNCH_BLOCKING", "1"}}};
    return {
        order.command().encoded() + Command{std::string{stopVerb}}.encoded(),
        RecordOrder{{.duration = Duration{5}, .range = "step"}, {"python", "train.py"}}.command().encoded(),
        Command{"brief", {RecorderBrief{.socket = "socket"}.text()}}.encoded(),
        Command{"setup", setup.arguments()}.encoded()};
}

/// All that people type, and the names in their traces. The first byte chooses the parser.
void readWords(std::string_view input)
{
    const std::string_view text = input.substr(std::min<std::size_t>(input.size(), 1));
    switch (input.empty() ? ' ' : input.front()) {
    case 'd': {
        const Duration duration = parseDuration(text);
        formatDuration(duration);
        return require(parseDuration(exactDuration(duration)) == duration);
    }
    case 'b': {
        const Bytes size = parseBytes(text);
        formatBytes(size);
        return require(parseBytes(exactBytes(size)) == size);
    }
    case 'i': return require(std::abs(parseInteger(text, -1'000'000, 1'000'000)) <= 1'000'000);
    case 'c': {
        const std::vector<std::string> words = splitCommand(text);
        return require(splitCommand(joinCommand(words)) == words);
    }
    case 'v': return require(!parseVariable(text).key.empty());
    case 'k': {
        const std::size_t equals = std::min(text.find('='), text.size());
        const Knob& knob = knobNamed(text.substr(0, equals));
        Knobs knobs;
        knob.set(knobs, text.substr(std::min(equals + 1, text.size())));
        const std::string value = knob.get(knobs);
        knob.set(knobs, value);
        return require(knob.get(knobs) == value);
    }
    case 'n': return require(shortKernelName(text).empty() <= trimmed(text).empty());
    default: {
        const std::string safe = terminalSafe(text);
        require(validUtf8(safe) == safe && !contains(safe, "\x1B"));
    }
    }
}

std::vector<std::string> wordSeeds()
{
    std::vector<std::string> seeds{
        "d1.3 s",
        "d250us",
        "b4MiB",
        "b40 MB",
        "i-1_000",
        R"(cssh -p 22 'a b' "c\"d" e\ f)",
        "vNAME=value",
        "nvoid (anonymous namespace)::add<int, f<2>>(int*, float (*)(int))",
        "nvoid cub::detail::for_each::static_kernel<thrust::cuda_cub::__fill::functor<int>>(long)",
        "t\xEF\xBB\xBFline\r\nline",
        "t\xFF\xFE\x3D\xD8\x01\xDE"};
    for (const Knob& knob : allKnobs())
        seeds.push_back("k" + std::string{knob.key} + "=" + knob.get({}));
    return seeds;
}

} // namespace

std::vector<Target> textTargets()
{
    return {{"workload", readWorkload, [] { return filesIn("resources/lessons"); }},
            {"profile", readProfile, [] { return filesIn("resources/profiles"); }},
            {"protocol", readCommands, commandSeeds},
            {"words", readWords, wordSeeds}};
}

} // namespace streamscope::fuzz

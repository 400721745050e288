#include "workload/knobs.h"

#include "base/quantities.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace streamscope {
namespace {

constexpr std::int64_t mostIterations = 1'000'000'000;
constexpr Bytes smallestBuffer{sizeof(int)};
constexpr Bytes largestBuffer = gibibyte * 1024;

bool hasThrust(const Workload& workload)
{
    return workload.has(isThrustAlgorithm);
}

bool needsScratch(const Workload& workload)
{
    return workload.has(usesScratch);
}

std::string listText(const auto& values, auto format)
{
    return fmt::to_string(fmt::join(values | std::views::transform(format), ", "));
}

auto parseList(std::string_view text, auto parse)
{
    text = trimmed(text);
    if (text.starts_with('[') && text.ends_with(']'))
        text = text.substr(1, text.size() - 2);
    std::vector<decltype(parse(text))> values;
    for (const std::string_view item : split(text, ','))
        values.push_back(parse(item));
    if (values.empty() || std::ssize(values) > mostStreams)
        throw InputError(fmt::format("give one value, or a list of up to {}", mostStreams));
    return values;
}

Bytes parseBufferSize(std::string_view text)
{
    const Bytes size = parseBytes(text);
    if (size < smallestBuffer || size > largestBuffer) {
        throw InputError(fmt::format("'{}' is not from {} to {}", trimmed(text), formatBytes(smallestBuffer),
                                     formatBytes(largestBuffer)));
    }
    return size;
}

/// "4,096 KiB", "4,194,304" and "4,5 MiB" would pass for lists that begin with a few bytes.
void refuseCommaInNumber(std::string_view text)
{
    constexpr std::string_view digits = "0123456789";
    constexpr std::size_t groupLength = 3;
    const std::vector<std::string_view> items = split(text, ',');
    for (std::size_t index = 1; index < items.size(); ++index) {
        const std::string_view before = trimmed(items[index - 1]);
        const bool isGroup = !before.empty() && before.size() <= groupLength &&
                             before.find_first_not_of(digits) == std::string_view::npos;
        if (isGroup && items[index].find_first_of(digits) == 0) {
            throw InputError(fmt::format("'{}' could be one size or a list; write a number without commas, "
                                         "as in 4096 or 4.5 MiB, and a list with a space after each comma",
                                         trimmed(text)));
        }
    }
}

std::vector<Bytes> parseBufferSizes(std::string_view text)
{
    refuseCommaInNumber(text);
    return parseList(text, parseBufferSize);
}

template <auto member, std::int64_t least, std::int64_t most>
Knob count(Knob knob)
{
    knob.type = KnobType::Count;
    knob.least = least;
    knob.most = most;
    knob.get = [](const Knobs& knobs) { return std::to_string(knobs.*member); };
    knob.set = [](Knobs& knobs, std::string_view text) {
        knobs.*member = static_cast<int>(parseInteger(text, least, most));
    };
    return knob;
}

template <auto member, std::size_t size>
Knob choice(Knob knob, const std::array<std::string_view, size>& help)
{
    using Enum = std::remove_reference_t<decltype(std::declval<Knobs>().*member)>;
    static_assert(enumNames<Enum>.size() == size);
    knob.type = KnobType::Choice;
    knob.choices = enumNames<Enum>;
    knob.choiceHelp = help;
    knob.get = [](const Knobs& knobs) { return std::string{nameOf(knobs.*member)}; };
    knob.set = [](Knobs& knobs, std::string_view text) { knobs.*member = parseEnum<Enum>(text); };
    return knob;
}

constexpr auto allocationHelp = nameList(
    "Nothing: the buffers exist before the pass", "cudaMalloc, with the frees left until after the pass",
    "cudaMalloc, and cudaFree straight after the launch",
    "cudaMallocAsync and cudaFreeAsync on the default pool, which gives memory back at each synchronize",
    "cudaMallocFromPoolAsync on a cudaMemPool_t that keeps its memory",
    "A free list for each stream over cudaMalloc, as PyTorch has");
constexpr auto hostMemoryHelp = nameList("malloc", "cudaMallocHost, once before the pass",
                                         "cudaMallocHost and cudaFreeHost in each iteration");
constexpr auto streamKindHelp = nameList(
    "No streams: everything goes to the legacy default stream", "cudaStreamCreate",
    "cudaStreamCreateWithFlags(cudaStreamNonBlocking)", "cudaStreamPerThread: one for each host thread");
constexpr auto priorityHelp =
    nameList("The lowest priority, which is CUDA's default", "The GPU's highest priority");
constexpr auto issueOrderHelp =
    nameList("One iteration on each stream in turn", "All of one stream's iterations, then the next stream's",
             "One step on every stream, then the next step");
constexpr auto thrustPolicyHelp = nameList("thrust::cuda::par.on(stream), which synchronizes after each call",
                                           "thrust::cuda::par_nosync.on(stream)");
constexpr auto thrustScratchHelp = nameList("Thrust's own choice", "cudaMallocAsync and cudaFreeAsync",
                                            "A free list for each stream over cudaMalloc");
constexpr auto synchronizeHelp = nameList("One cudaDeviceSynchronize, at the end of the pass",
                                          "cudaStreamSynchronize after each iteration",
                                          "cudaEventRecord and cudaEventSynchronize after each iteration",
                                          "cudaDeviceSynchronize after each iteration",
                                          "cudaDeviceSynchronize once every stream has had its iteration");
constexpr auto callbackWorkHelp = nameList("On the driver's thread, while the stream waits",
                                           "The callback only queues it for the program's own thread pool");
constexpr auto launchHelp =
    nameList("One call for each operation", "Captured before the pass; one cudaGraphLaunch for each stream",
             "One iteration is captured before the pass, and launched in each",
             "Each iteration is captured, instantiated, launched and destroyed");
constexpr auto moduleLoadingHelp =
    nameList("A kernel's code is loaded at its first launch", "All code is loaded beforehand");

Knob iterationsKnob()
{
    return {.key = "iterations",
            .label = "Iterations",
            .help = "How often each stream goes through the steps in one pass.",
            .type = KnobType::Iterations,
            .least = 1,
            .most = mostIterations,
            .get =
                [](const Knobs& knobs) {
                    return knobs.iterations ? std::to_string(*knobs.iterations) : std::string{untilStopped};
                },
            .set =
                [](Knobs& knobs, std::string_view text) {
                    if (sameName(text, untilStopped))
                        knobs.iterations.reset();
                    else
                        knobs.iterations = parseInteger(text, 1, mostIterations);
                }};
}

Knob bufferSizeKnob()
{
    return {
        .key = "buffer_size",
        .label = "Buffer size",
        .help =
            "The size that each buffer is allocated with, such as 4 MiB. A list sets it stream by stream.",
        .type = KnobType::Sizes,
        .least = smallestBuffer.count(),
        .most = largestBuffer.count(),
        .get = [](const Knobs& knobs) { return listText(knobs.bufferSizes, exactBytes); },
        .set = [](Knobs& knobs, std::string_view text) { knobs.bufferSizes = parseBufferSizes(text); }};
}

Knob priorityKnob()
{
    return {.key = "priority",
            .label = "Priority",
            .help = "cudaStreamCreateWithPriority. A list sets it stream by stream.",
            .type = KnobType::Choices,
            .choices = enumNames<Priority>,
            .choiceHelp = priorityHelp,
            .get = [](const Knobs& knobs) { return listText(knobs.priorities, nameOf<Priority>); },
            .set =
                [](Knobs& knobs, std::string_view text) {
                    knobs.priorities =
                        parseList(text, [](std::string_view item) { return parseEnum<Priority>(item); });
                },
            .bearsOn =
                [](const Workload& workload) {
                    const StreamKind kind = workload.knobs.streamKind;
                    return kind == StreamKind::Blocking || kind == StreamKind::NonBlocking;
                }};
}

Knob launchBlockingKnob()
{
    return {.key = "launch_blocking",
            .label = "Launch blocking",
            .help = "CUDA_LAUNCH_BLOCKING: every launch waits for its kernel to end.",
            .type = KnobType::Switch,
            .needsNewWorker = true,
            .get = [](const Knobs& knobs) { return std::string{knobs.launchBlocking ? "true" : "false"}; },
            .set = [](Knobs& knobs, std::string_view text) { knobs.launchBlocking = parseSwitch(text); }};
}

/// People know the environment knobs by their variables.
std::string_view keyForVariable(std::string_view name)
{
    if (sameName(name, "CUDA_DEVICE_MAX_CONNECTIONS"))
        return "max_connections";
    if (sameName(name, "CUDA_LAUNCH_BLOCKING"))
        return "launch_blocking";
    return sameName(name, "CUDA_MODULE_LOADING") ? "module_loading" : name;
}

} // namespace

std::span<const Knob> allKnobs()
{
    static const std::vector<Knob> knobs{
        count<&Knobs::streams, 1, mostStreams>(
            {"streams", "Streams", "How many streams the work goes to: one cudaStreamCreate each."}),
        bufferSizeKnob(),
        iterationsKnob(),
        choice<&Knobs::allocation>({"allocation", "Allocation", "How each iteration gets its device buffer."},
                                   allocationHelp),
        choice<&Knobs::hostMemory>(
            {.key = "host_memory",
             .label = "Host memory",
             .help = "What cudaMemcpyAsync copies from and to.",
             .bearsOn = [](const Workload& workload) { return workload.has(usesHostBuffer); }},
            hostMemoryHelp),
        choice<&Knobs::thrustPolicy>({.key = "thrust_policy",
                                      .label = "Thrust policy",
                                      .help = "The execution policy given to each Thrust call.",
                                      .bearsOn = hasThrust},
                                     thrustPolicyHelp),
        choice<&Knobs::thrustScratch>({.key = "thrust_scratch",
                                       .label = "Thrust scratch",
                                       .help = "The allocator in par(allocator), for sort, reduce and scan.",
                                       .bearsOn = needsScratch},
                                      thrustScratchHelp),
        choice<&Knobs::callbackWork>(
            {.key = "callback_work",
             .label = "Callback work",
             .help = "Where the work of a cudaLaunchHostFunc or cudaStreamAddCallback is done.",
             .bearsOn = [](const Workload& workload) { return workload.has(StepKind::Callback); }},
            callbackWorkHelp),
        choice<&Knobs::synchronize>({"synchronize", "Synchronize", "Where the host waits for the GPU."},
                                    synchronizeHelp),
        choice<&Knobs::streamKind>(
            {"stream_kind", "Stream kind", "The flags of cudaStreamCreateWithFlags, or a built-in stream."},
            streamKindHelp),
        priorityKnob(),
        choice<&Knobs::issueOrder>({"issue_order", "Issue order", "The order of the host's loops."},
                                   issueOrderHelp),
        count<&Knobs::hostThreads, 1, mostHostThreads>(
            {"host_threads", "Host threads",
             "How many std::threads issue work. Streams are dealt to them in turn."}),
        choice<&Knobs::launch>({"launch", "Launch", "Launch operations one by one, or with cudaGraphLaunch."},
                               launchHelp),
        count<&Knobs::maxConnections, 1, 32>(
            {.key = "max_connections",
             .label = "Max connections",
             .help = "CUDA_DEVICE_MAX_CONNECTIONS: how many hardware queues the streams share.",
             .needsNewWorker = true}),
        launchBlockingKnob(),
        choice<&Knobs::moduleLoading>({.key = "module_loading",
                                       .label = "Module loading",
                                       .help = "CUDA_MODULE_LOADING: when kernels' code goes to the GPU.",
                                       .needsNewWorker = true},
                                      moduleLoadingHelp),
        count<&Knobs::gpu, 0, 63>({.key = "gpu",
                                   .label = "GPU",
                                   .help = "cudaSetDevice, counting from 0.",
                                   .needsNewWorker = true}),
    };
    return knobs;
}

const Knob& knobNamed(std::string_view key)
{
    std::vector<std::string_view> keys;
    for (const Knob& knob : allKnobs()) {
        if (sameName(knob.key, keyForVariable(key)))
            return knob;
        keys.push_back(knob.key);
    }
    throw InputError(unknownName("knob", key, keys));
}

void setKnob(Knobs& knobs, std::string_view key, std::string_view value)
{
    const Knob& knob = knobNamed(key);
    parseOption(knob.key, [&] { knob.set(knobs, value); });
}

Workload withSettings(Workload workload, std::span<const std::string> assignments)
{
    for (const std::string_view assignment : assignments) {
        const std::size_t equals = assignment.find('=');
        if (equals == std::string_view::npos)
            throw InputError(fmt::format("'{}' is not KEY=VALUE, as in streams=8", assignment));
        setKnob(workload.knobs, assignment.substr(0, equals), assignment.substr(equals + 1));
    }
    validate(workload);
    return workload;
}

std::vector<Setting> notableSettings(const Workload& workload)
{
    constexpr auto main = nameList("streams", "buffer_size", "iterations", "allocation", "host_memory",
                                   "thrust_policy", "callback_work");
    std::vector<Setting> settings;
    for (const Knob& knob : allKnobs()) {
        std::string value = knob.get(workload.knobs);
        const bool isMain = std::ranges::find(main, knob.key) != main.end();
        if (knob.bearsOn(workload) && (isMain || value != knob.get(Knobs{})))
            settings.push_back({std::string{knob.key}, std::move(value)});
    }
    return settings;
}

} // namespace streamscope
